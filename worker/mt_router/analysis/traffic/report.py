"""The report of some traffic, in the shape that `report --json` prints."""

from typing import Literal, NotRequired, TypedDict

Basis = Literal["measured", "partly measured", "expected"]


class Latency(TypedDict):
    """The seconds from decision to result, in a sample of the translated documents."""

    median: float
    p95: float
    sample: int


class Row(TypedDict):
    """The traffic of one engine, reason, language pair, tenant or day. Each target and part is a document."""

    name: str
    documents: int
    characters: int
    engines: dict[str, int]
    reasons: dict[str, int]
    canaries: int
    diverted: NotRequired[int]  # from this engine, or in all
    expected_gain: float | None
    spend: float | None  # None without prices
    results: int
    errors: int
    latency: Latency | None


class ErrorCount(TypedDict):
    """How often an engine's results had an error, or documents were rejected for a cause."""

    engine: str
    error: str
    count: int


class EngineGain(TypedDict):
    """What one engine gains on the text of one language pair that it gets, in chrF points."""

    source_lang: str | None
    target_lang: str | None
    engine: str
    over: str | None
    documents: int
    characters: int
    value: float
    low: float
    high: float
    outcomes: int  # that measured it; with none, the gain is only expected
    is_by_gain: bool  # If not, a pin, a diversion, a price, a canary or a rule put the text there.


class Gain(TypedDict):
    """The gain of all the traffic over always using the general engine, in chrF points, weighted by characters."""

    value: float
    low: float
    high: float
    basis: Basis
    measured_share: float  # of the characters that went to other engines
    expected: float  # by the decisions alone
    over: list[str]
    spend_on_general: float | None
    engines: list[EngineGain]


class NextStep(TypedDict):
    """Something to do, and the documents that it concerns."""

    kind: Literal["new_domain", "drift", "little_evidence", "measured_loss"]
    name: str
    documents: int
    finding: str
    command: str
    then: str
    words: NotRequired[list[str]]


class TrafficReport(TypedDict):
    """All that `report` found."""

    decisions: int
    results: int
    rejections: int
    first: str | None  # the times of the first message and the last
    last: str | None
    total: Row
    by_engine: list[Row]
    by_reason: list[Row]
    by_pair: list[Row]
    by_tenant: list[Row]
    by_day: list[Row]
    errors: list[ErrorCount]
    gain: Gain | None
    next_steps: list[NextStep]
    notes: list[str]
