"""The report of an evaluation, in the shape that `evaluate --json` prints."""

from typing import NotRequired, TypedDict

QualityTable = dict[str, dict[str, float]]  # engine -> domain -> BLEU


class Estimate(TypedDict):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


class CalibrationBin(TypedDict):
    """The documents of about equal confidence: its mean, and the share of them that were right."""

    confidence: float
    accuracy: float
    documents: int


class CalibrationError(TypedDict):
    """The expected calibration error, and the curve behind it."""

    error: float | None
    curve: list[CalibrationBin]


class RuleResult(TypedDict):
    """How one rule routed the documents of one length. A rate that no document counts towards is None."""

    rule: str
    lines: int
    documents: int
    accuracy: Estimate | None
    wrong_specialist: Estimate | None
    fallback: Estimate | None  # of the documents of known domains
    unknown_fallback: Estimate | None  # of the others
    reasons: dict[str, int]
    calibration: CalibrationError
    confusion: dict[str, dict[str, int]]  # label -> best domain -> documents


class RoutedBleu(TypedDict):
    """The BLEU of routing by one rule at one length, and its share of what the true labels gain."""

    rule: str
    lines: int
    bleu: Estimate
    share_of_gain: float | None


class JsAndBleu(TypedDict):
    """A labelled text's JS to an engine's nearest domain, and that engine's BLEU on it."""

    engine: str
    text: str
    js: float
    bleu: float


class BleuReport(TypedDict):
    """The BLEU of routing, beside that of each engine and of the true labels."""

    signature: str  # sacreBLEU's
    engines: dict[str, Estimate]
    true_labels: Estimate
    routing: list[RoutedBleu]
    table: QualityTable
    js: list[JsAndBleu]


class EvaluationReport(TypedDict):
    """All that `evaluate` measured. `bleu` needs the engines' translations."""

    bundle: str
    language: str
    rule: str  # the configured one
    files: list[str]
    seen_lines: int  # lines that occur in training, which the rates leave out
    results: list[RuleResult]
    bleu: NotRequired[BleuReport]
