"""Renumbering of a backup's versions, so that the store never reuses a version number."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from graphstore.catalog import Catalog, Space, StoredVectors, Version


def renumber_versions(saved: Catalog, current: Catalog) -> Catalog:
    """Return the `saved` catalog, renumbered to replace the `current` one."""
    shifts = {}
    for name, space in saved.spaces.items():
        versions = current.spaces[name].versions if name in current.spaces else ()
        shifts[name] = _compute_shifts(space.versions, versions, current.last_versions.get(name, 0))

    def shift_number(space: str, number: int) -> int:
        """Shift a pruned version by the offset of the next unpruned one."""
        later = (shift for original, shift in shifts.get(space, {}).items() if original >= number)
        return number + next(later, 0)

    def shift_version(space: str, version: Version) -> Version:
        number = shift_number(space, version.number)
        restored = version.restored_version and shift_number(space, version.restored_version)
        return replace(version, number=number, restored_version=restored)

    spaces = {}
    for name, space in saved.spaces.items():
        spaces[name] = Space(name, tuple(shift_version(name, old) for old in space.versions))
    models = {}
    for name, model in saved.models.items():
        shifted = {space: shift_version(space, version) for space, version in model.spaces.items()}
        models[name] = replace(model, spaces=shifted)
    newest = Counter({name: space.current.number for name, space in spaces.items()})
    last = dict(Counter(saved.last_versions) | Counter(current.last_versions) | newest)
    return replace(saved, spaces=spaces, models=models, last_versions=last)


def identify_version(version: Version) -> tuple[str, StoredVectors]:
    """Return what identifies `version` regardless of its number."""
    return version.created, version.vectors


def _compute_shifts(
    saved: Sequence[Version], current: Sequence[Version], last: int
) -> dict[int, int]:
    """Return the offset for each `saved` version's number; the store has used up to `last`.

    A version that the store has keeps its number there. Any other must exceed `last`, unless it is
    part of a history that the two share.
    """
    original = [version.number for version in saved]
    matches: dict[int, int] = {}
    for version in saved:
        after, identity = max(matches.values(), default=0), identify_version(version)
        equal = (other.number for other in current if identify_version(other) == identity)
        if numbers := [number for number in equal if number > after]:
            matches[version.number] = version.number if version.number in numbers else numbers[0]
    # Every diverging history is shifted, so equal numbers imply a shared history.
    shared = max((number for number in matches if matches[number] == number), default=0)
    default_shift = 0 if shared == last else last
    shifts = {number: 0 if number < shared else default_shift for number in original}
    shifts |= {number: match - number for number, match in matches.items()}
    new = [number + shift for number, shift in shifts.items()]
    reused = {other.number for other in current}.intersection(new).difference(matches.values())
    if reused or any(first >= second for first, second in pairwise(new)):
        return dict.fromkeys(original, last)
    return shifts
