"""The report of an integrity check."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

_MAX_EXAMPLES = 5


@dataclass
class Problem:
    """`count` items of a `subject` with the same `fault`, and the names of the first few."""

    subject: str
    fault: str
    repairable: bool = True
    count: int = 0
    examples: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        ellipsis = ", ..." if self.count > len(self.examples) else ""
        return f"{self.subject}: {self.count:,} {self.fault} ({', '.join(self.examples)}{ellipsis})"


@dataclass
class Report:
    """`problems` are the store's current problems, and `repaired` those that were fixed.

    `verified` counts the items compared, by subject. `notes` are informational, not damage.
    """

    problems: list[Problem] = field(default_factory=list)
    repaired: list[Problem] = field(default_factory=list)
    verified: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def needs_restore(self) -> bool:
        """Whether data is lost that cannot be derived from the store."""
        return not all(problem.repairable for problem in self.problems)

    def add_problem(
        self, subject: str, fault: str, example: str, *, repairable: bool = True
    ) -> None:
        kind = (subject, fault)
        problem = next((p for p in self.problems if (p.subject, p.fault) == kind), None)
        if problem is None:
            self.problems.append(problem := Problem(subject, fault, repairable))
        problem.count += 1
        if len(problem.examples) < _MAX_EXAMPLES:
            problem.examples.append(example)

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, "needs_restore": self.needs_restore, **vars(self)}
