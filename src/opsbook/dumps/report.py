"""The verdict on an output, as data and as it is shown."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from ..text.display import Block, Line, Shown, Table, counted

_WORDS = {True: "pass", False: "FAIL", None: "n/a"}


class Cause(NamedTuple):
    """A variant that reproduces an output, or a pair of them, named ``a+b``."""

    name: str
    message: str


@dataclass(frozen=True)
class Mismatch:
    output: str
    index: tuple[int, ...]
    actual: float
    expected: float
    inputs: dict[str, float]


def _exactly(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.9g}"


@dataclass(frozen=True, repr=False, kw_only=True)
class Report(Shown):
    """What ``check`` returns. It prints as ``opsbook check`` does.

    Attributes:
        mismatches: How many elements fail the gate, over all outputs.
        explanations: The variants that reproduce the output, best first, each with ``name`` and ``message``.
        verdicts: True, False, or None where the rule does not apply, for ``opsbook``, ``upstream``,
            ``double_thousandth``, ``mere_mare`` and ``mixed_tolerance``.
        worst: The largest mismatches, each with ``output``, ``index``, ``actual``, ``expected`` and ``inputs``.
        location: Sentences on where the mismatches lie in the plan.
        zero_signs: How many zeros have the other sign. They pass.
    """

    operator: str
    counts: dict[str, tuple[int, int]]  # mismatches and elements, by output
    explanations: list[Cause]
    verdicts: dict[str, bool | None]
    rules: dict[str, str]
    worst: list[Mismatch]
    location: list[str]
    zero_signs: int
    notes: list[str]

    @property
    def mismatches(self) -> int:
        return sum(wrong for wrong, _ in self.counts.values())

    @property
    def passed(self) -> bool:
        """Whether every element is within the operator's gate."""
        return not self.mismatches

    def __bool__(self) -> bool:
        return self.passed

    def _blocks(self) -> Iterable[Block]:
        counts = "; ".join(f"{wrong:,} of {size:,} in {name}" for name, (wrong, size) in self.counts.items())
        if self.passed:
            elements = counted(sum(size for _, size in self.counts.values()), "element")
            yield Line(f"{self.operator}, {elements} within the gate.", "PASS", "good")
        else:
            yield Line(f"{self.operator}, mismatches: {counts}.", "FAIL", "error")
            for cause in self.explanations:
                yield Line(cause.message, f"Reproduced by {cause.name}", "warning")
            if not self.explanations:
                yield Line("no known variant, or pair of them, reproduces this output.", "Cause unknown", "warning")
            if self.location:
                yield Line(" ".join(self.location), "Where", "note")
        if self.zero_signs:
            yield Line(f"{counted(self.zero_signs, 'zero')} of the other sign, which passes.", "note", "note")
        yield from (Line(note, "note", "note") for note in self.notes)
        if self.worst:
            rows = (
                (
                    f"{worst.output}{list(worst.index)}",
                    _exactly(worst.actual),
                    _exactly(worst.expected),
                    ", ".join(f"{name} = {_exactly(value)}" for name, value in worst.inputs.items()),
                )
                for worst in self.worst
            )
            yield Table(("worst elements", "actual", "expected", "inputs"), rows)
        yield Table(
            ("rule", "verdict", "what it asks"),
            ((name, _WORDS[said], self.rules[name]) for name, said in self.verdicts.items()),
        )
        yield Line(self.rules["gate"], "The gate")

    def __repr__(self) -> str:
        causes = "".join(f", {cause.name}" for cause in self.explanations)
        return f"<Report {self.operator}: {'passed' if self.passed else f'{self.mismatches} mismatches'}{causes}>"


def report_json(report: Report) -> dict[str, Any]:
    names = ("operator", "passed", "mismatches", "verdicts", "location", "zero_signs", "notes")
    return {name: getattr(report, name) for name in names} | {
        "explanations": [cause._asdict() for cause in report.explanations],
        "worst": [asdict(worst) for worst in report.worst],
        "outputs": {name: {"mismatches": wrong, "elements": size} for name, (wrong, size) in report.counts.items()},
        "gate": report.rules["gate"],
    }
