"""Streaming XML reader that reports line numbers, which lxml gets wrong after line 65,535."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.parsers import expat

from graphstore.errors import InputError

# Limits between two consecutive requested elements, since all content between them is buffered.
MAX_GAP_BYTES = 1 << 24
MAX_GAP_ELEMENTS = 1 << 18

_BLOCK_BYTES = 1 << 18


@dataclass(slots=True)
class Element:
    """`tag` has no namespace prefix. `element[name]` returns a required attribute."""

    tag: str
    attributes: dict[str, str]
    line: int
    text: str = ""
    children: list["Element"] = field(default_factory=list)

    def __getitem__(self, name: str) -> str:
        if name not in self.attributes:
            raise self.make_error(f"has no {name!r} attribute. Add it, or delete the element.")
        return self.attributes[name]

    def find_all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def make_error(self, message: str) -> InputError:
        return InputError(f"<{self.tag}> {message}", line=self.line)


def read_elements(stream: io.BufferedReader, tags: set[str]) -> Iterator[Element]:
    """Yield each element with one of `tags` at its end tag, with its children of other tags."""
    parser = expat.ParserCreate()
    parser.buffer_text, parser.buffer_size = True, _BLOCK_BYTES
    stack: list[Element] = []
    completed: list[Element] = []
    gap_bytes = gap_elements = 0

    def start_element(name: str, attributes: dict[str, str]) -> None:
        nonlocal gap_elements
        gap_elements += 1
        tag = name.rpartition(":")[2]
        if stack or tag in tags:
            stack.append(Element(tag, attributes, parser.CurrentLineNumber))

    def end_element(name: str) -> None:
        if stack:
            element = stack.pop()
            (completed if element.tag in tags else stack[-1].children).append(element)

    def append_text(characters: str) -> None:
        if stack and not characters.isspace():
            stack[-1].text += characters

    def reject_entity(name: str, *details: object) -> None:
        raise ValueError(f"it declares the entity {name!r}, which could expand without bound")

    parser.StartElementHandler, parser.EndElementHandler = start_element, end_element
    parser.CharacterDataHandler, parser.EntityDeclHandler = append_text, reject_entity
    while True:
        block = stream.read(_BLOCK_BYTES)
        try:
            parser.Parse(block, not block)
            gap_bytes += len(block)
            if completed:
                gap_bytes = gap_elements = 0
            if gap_bytes > MAX_GAP_BYTES or gap_elements > MAX_GAP_ELEMENTS:
                limits = f"{MAX_GAP_BYTES:,} bytes or {MAX_GAP_ELEMENTS:,} elements"
                raise ValueError(f"it has over {limits} with no {' or '.join(sorted(tags))}")
        except (expat.ExpatError, ValueError, LookupError) as error:
            message = f"is not XML that can be read ({error}). Correct it, or export it again."
            raise InputError(message, line=parser.CurrentLineNumber) from error
        yield from completed
        completed.clear()
        if not block:
            return
