"""The verdict on an output, as data and as it is shown."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

from ..text.display import Block, Line, Shown, Table, counted

WARNING = "Warning: "  # how a note begins that puts the verdict in doubt
_WORDS = {True: "pass", False: "FAIL", None: "n/a"}


class Cause(NamedTuple):
    """A variant that reproduces an output, or a pair of them, named ``a+b``."""

    name: str
    message: str


@dataclass(frozen=True)
class Symptom:
    name: str
    message: str
    count: int  # the wrong elements for which it holds


class Largest(NamedTuple):
    """The two need not be at the same element."""

    absolute: float
    ulp: float


@dataclass(frozen=True)
class Mismatch:
    output: str
    index: tuple[int, ...]
    actual: float
    expected: float
    inputs: dict[str, float]


def _exactly(value: float) -> str:
    return str(value) if isinstance(value, int) else f"{value:.9g}"


def _ulps(value: float) -> str:
    return f"{value:,.0f}" if 1e3 <= value < 1e12 else f"{value:.4g}"


@dataclass(frozen=True, repr=False, kw_only=True)
class Report(Shown):
    """What ``check`` returns. It prints as ``opsbook check`` does, and is true only if it passed.

    Attributes:
        mismatches: How many elements fail the gate, over all outputs.
        explanations: The variants that reproduce the output, best first, each with ``name`` and ``message``.
            Where they miss some elements, ``symptoms`` accounts for every one of those.
        symptoms: What the wrong elements have in common, each with ``name``, ``message`` and ``count``.
        verdicts: True, False, or None where the rule does not apply, for ``opsbook``, ``upstream``,
            ``double_thousandth``, ``mere_mare`` and ``mixed_tolerance``. The chosen rule's includes the gate's on
            any output that the rule does not judge.
        worst: The largest mismatches, each with ``output``, ``index``, ``actual``, ``expected`` and ``inputs``.
        largest_errors: By output, the largest ``absolute`` error and the largest in ``ulp``, pass or fail.
            An integer's ulp is 1.
        location: Sentences on where the mismatches lie, in the plan and in the tensor. Where a gross fault lies among
            rounding noise, they are of the gross fault.
        zero_signs: How many zeros have the other sign. They pass.
        unknown: How many elements pass with any value because the device's answer is unknown, by the reason.
        inferred: Each dtype and attribute that was worked out rather than given, with where it came from.
        defaults: The attributes that were left at their defaults.
        notes: Remarks. One that puts the verdict in doubt begins with "Warning".
    """

    operator: str
    rule: str
    counts: dict[str, tuple[int, int]]  # mismatches and elements, by output
    explanations: list[Cause]
    partly: bool  # whether the explanations leave some elements to the symptoms
    symptoms: list[Symptom]
    unexplained: int
    gross: int  # the mismatches that are more than rounding noise
    verdicts: dict[str, bool | None]
    rules: dict[str, str]
    worst: list[Mismatch]
    largest_errors: dict[str, Largest]
    location: list[str]
    zero_signs: int
    unknown: dict[str, int]
    inferred: dict[str, str]
    defaults: dict[str, str]
    notes: list[str]

    @property
    def mismatches(self) -> int:
        return sum(wrong for wrong, _ in self.counts.values())

    @property
    def passed(self) -> bool:
        """The verdict of the chosen rule: by default, whether every element is within the operator's gate."""
        return bool(self.verdicts[self.rule])

    def __bool__(self) -> bool:
        return self.passed

    def _headline(self) -> Line:
        unknown = sum(self.unknown.values())
        checked = counted(sum(size for _, size in self.counts.values()) - unknown, "element")
        text = f"{checked} within the gate{f', and {unknown:,} not checked' if unknown else ''}."
        if not self.passed and not self.mismatches:
            text = f"{text} The rule is stricter than the gate here, and only mismatches at the gate are diagnosed."
        if self.mismatches:
            counts = "; ".join(f"{wrong:,} of {size:,} in {name}" for name, (wrong, size) in self.counts.items())
            text = f"mismatches{'' if self.rule == 'opsbook' else ' at the gate'}: {counts}."
        label = ("PASS" if self.passed else "FAIL") + ("" if self.rule == "opsbook" else f" by the rule {self.rule}")
        return Line(f"{self.operator}, {text}", label, "good" if self.passed else "error")

    def _diagnosis(self) -> Iterable[Block]:
        if 0 < self.gross < self.mismatches:
            text = f"{self.gross:,} of the mismatches; the rest are as small as rounding errors."
            place = " ".join(self.location)
            said_below = any(symptom.message.endswith(place) for symptom in self.symptoms)
            yield Line(text if said_below else f"{text} {place}", "Gross fault", "error")
        for name, message in self.explanations:
            label = f"Reproduced by {name}, except for what follows" if self.partly else f"Reproduced by {name}"
            yield Line(message, label, "warning")
        for symptom in self.symptoms:
            yield Line(symptom.message, f"Symptom {symptom.name}", "warning")
        if not self.explanations and not self.symptoms:
            text = "no known variant, or pair of them, reproduces this output, and it shows no known symptom."
            yield Line(text, "Cause unknown", "warning")
        elif self.unexplained:
            yield Line(f"{counted(self.unexplained, 'other wrong element')}.", "Not accounted for", "warning")
        # A lone symptom of every wrong element has given the place.
        if [one.count for one in self.symptoms] != [self.mismatches] and self.gross in (0, self.mismatches):
            yield Line(" ".join(self.location), "Where", "note")

    def _remarks(self) -> Iterable[Block]:
        largest = (f"{error:.6g} in {name}, and {_ulps(ulp)} ulp" for name, (error, ulp) in self.largest_errors.items())
        yield Line("; ".join(largest) + ".", "Largest error", "note")
        for text in unchecked(self):
            yield Line(text, "Not checked", "warning")
        if self.zero_signs:
            yield Line(f"{counted(self.zero_signs, 'zero')} of the other sign, which passes.", "note", "note")
        for note in self.notes:
            kind: Any = "warning" if note.startswith(WARNING) else "note"
            yield Line(note.removeprefix(WARNING), kind, kind)
        if self.inferred:
            yield Line("; ".join(f"{name} is {text}" for name, text in self.inferred.items()) + ".", "Inferred", "note")
        if self.defaults:
            yield Line(", ".join(f"{name} {text}" for name, text in self.defaults.items()) + ".", "By default", "note")

    def _blocks(self) -> Iterable[Block]:
        yield self._headline()
        if self.mismatches:
            yield from self._diagnosis()
        yield from self._remarks()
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
        names = [cause.name for cause in self.explanations] + [symptom.name for symptom in self.symptoms]
        verdict = "passed" if self.passed else f"{self.mismatches} mismatches"
        return f"<Report {self.operator}: {', '.join([verdict, *names])}>"


def unchecked(report: Report) -> Iterable[str]:
    for reason, count in report.unknown.items():
        text = f"any value passes at {counted(count, 'element')}, whose answer on the device is unknown"
        yield f"{text}: {reason.rstrip('.')}."


def report_json(report: Report) -> dict[str, Any]:
    names = "operator passed rule mismatches verdicts location zero_signs unknown inferred defaults notes"
    return {name: getattr(report, name) for name in names.split()} | {
        "explanations": [cause._asdict() for cause in report.explanations],
        "symptoms": [asdict(symptom) for symptom in report.symptoms],
        "worst": [asdict(worst) for worst in report.worst],
        "largest_errors": {name: largest._asdict() for name, largest in report.largest_errors.items()},
        "outputs": {name: {"mismatches": wrong, "elements": size} for name, (wrong, size) in report.counts.items()},
        "gate": report.rules["gate"],
    }
