"""Every setting, with the description that the manual prints."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from mt_router.config.api import Api
from mt_router.config.engine import Engine
from mt_router.config.fields import DomainName, Language, Name, OneOrMore, RelativePath, Section
from mt_router.config.kafka import Kafka
from mt_router.config.rule_checks import check_rules
from mt_router.config.rules import MOST_RULES, RoutingRule
from mt_router.messages import languages
from mt_router.messages.decision import RESERVED
from mt_router.messages.document import DocumentFields

Rule = Literal["calibrated", "likelihood", "js", "weight"]
MOST_DOMAINS = 200
USUAL_UNKNOWN_RATE = 0.03
OWN_FIELD = "own"
FieldRole = Literal["source_lang", "target_lang", "tenant", "pin_engine", "format", "metadata", "own"]


class Domain(Section):
    """A `[domains.NAME]` table."""

    corpora: dict[Language, Annotated[list[str], Field(min_length=1), OneOrMore]] = Field(
        min_length=1, description="For each language, the domain's files, folders or globs."
    )

    def corpora_in(self, language: str) -> list[str]:
        """List the files, folders and globs of a language, under any of its tags."""
        return [name for tag, names in self.corpora.items() if languages.same(tag, language) for name in names]


class Profiles(Section):
    """The `[profiles]` table: how `build` makes the models."""

    order: int = Field(3, ge=2, le=6, description="The order of the n-gram models, 2 to 6.")
    subword_order: int = Field(5, ge=2, le=8, description="The order of the target models for a decoder, 2 to 8.")
    drop_punctuation: bool = Field(False, description="Leave punctuation out of JS.")
    drop_stop_words: bool = Field(False, description="Leave stop words out of JS.")
    split_clitics: bool = Field(True, description="Split Arabic clitics from their words.")
    po_source_lang: Language = Field("en", description="The language of `msgid` in PO files that do not state it.")
    arpa_files: bool = Field(
        True, description="Write the ARPA models, which only engines read. They are about half of a large bundle."
    )


class Routing(Section):
    """The `[routing]` table: how a document's engine is chosen."""

    rule: Rule = Field("calibrated", description="What picks the domain: `calibrated`, `likelihood`, `js` or `weight`.")
    min_confidence: float = Field(0.6, ge=0, le=1, description="An engine less probable than this is `ambiguous`.")
    min_words: int = Field(3, ge=1, description="Text with fewer words is `too_short`.")
    unknown_rate: float = Field(
        USUAL_UNKNOWN_RATE,
        ge=0,
        le=0.5,
        description="How readily text is `unknown_domain`: twice the default doubles the odds, and 0 removes them.",
    )
    split: bool = Field(False, description="Send each run of a mixed document to its own engine.")
    point_value: float | None = Field(
        None,
        gt=0,
        description="What one chrF point is worth on a million characters, in the currency of the engines' `price`. "
        "Without it, price only breaks ties.",
    )


class Shadow(Section):
    """The `[shadow]` table: a candidate that workers try on live traffic, without acting on it."""

    candidate: RelativePath = Field(description="A bundle's folder, or another router.toml.")
    share: float = Field(0.1, ge=0, le=1, description="The share of the documents that it also decides, from 0 to 1.")


class Learning(Section):
    """The `[learning]` table: the evidence that `build` learns from."""

    outcomes: Annotated[list[str], OneOrMore] = Field(
        [], description="Files, folders or globs of measurements and corrections, as JSON Lines."
    )


class Limits(Section):
    """The `[limits]` table: the largest document that is accepted."""

    max_bytes: int = Field(8 << 20, ge=1, description="The most bytes in a document's JSON.")
    max_sentences: int = Field(500_000, ge=1, description="The most sentences or segments in a document.")
    max_tokens: int | None = Field(
        None,
        ge=1,
        description="The most tokens in a document; by default 4,194,304, or half `max_bytes` if more.",
    )
    max_nesting: int = Field(64, ge=1, le=250, description="The greatest depth of a document's JSON.")

    @property
    def token_limit(self) -> int:
        """The most tokens in a document. The default admits any text whose tokens have spaces between them."""
        return self.max_tokens or max(4 << 20, self.max_bytes // 2)


class Http(Section):
    """The `[http]` table: where a process serves its metrics and health."""

    host: str = Field("127.0.0.1", description="The address to listen on. The image and the chart set `0.0.0.0`.")
    port: int = Field(
        9464,
        ge=0,
        le=65535,
        description="The port for /metrics, /healthz and /readyz; 0 picks a free one. Unset, `run-engines` takes 9465, "
        "and `api` serves them only on its own port.",
    )

    @property
    def has_port(self) -> bool:
        """Whether the port is set. If not, the other commands leave it to the worker, so that all can share a host."""
        return "port" in self.model_fields_set


class Watch(Section):
    """The `[watch]` table: how a worker watches its files and its own progress."""

    interval_s: float = Field(2, gt=0, description="How often files, lag and engine backlogs are checked.")
    settle_s: float = Field(2, ge=0, description="A changed file is adopted once it has rested this long.")
    no_progress_s: float | None = Field(
        None, gt=0, description="Lag without progress is a stall after this. By default 25, or more with the time-outs."
    )
    max_internal_errors: int = Field(20, ge=1, description="The worker stops when so many records in a row fail.")
    stuck_after_s: float = Field(180, gt=0, description="/healthz fails when the loop has not turned for this long.")


class Settings(Section):
    """The whole of router.toml."""

    bundle: RelativePath = Field(Path("bundle"), validate_default=True, description="The bundle's folder.")
    domains: dict[DomainName, Domain] = Field({}, max_length=MOST_DOMAINS)
    engines: dict[Name, Engine] = Field({})
    rules: list[RoutingRule] = Field([], max_length=MOST_RULES)
    quality: dict[Name, dict[DomainName, float]] = Field(
        {}, description="For each engine and domain, BLEU or a like figure."
    )
    fields: dict[str, FieldRole] = Field(
        {},
        description="For each name that senders use, the field that it stands for, or `own` for none.",
    )
    profiles: Profiles = Profiles()
    routing: Routing = Routing()
    learning: Learning = Learning()
    shadow: Shadow | None = None
    limits: Limits = Limits()
    kafka: Kafka = Kafka()
    http: Http = Http()
    watch: Watch = Watch()
    api: Api = Api()
    _folder: Path = PrivateAttr(Path())

    @property
    def folder(self) -> Path:
        """The folder that the corpora's paths are relative to."""
        return self._folder

    @property
    def no_progress_s(self) -> float:
        """The seconds after which lag is a stall: by default, 5 more than a killed worker can hold a partition."""
        expiry_s = self.kafka.transaction_timeout_s + 10  # Brokers look for expired transactions every 10 s.
        return self.watch.no_progress_s or max(self.kafka.session_timeout_s, expiry_s) + 5

    @property
    def connected(self) -> list[str]:
        """The engines that have a connector."""
        return [name for name, engine in self.engines.items() if engine.connector]

    def group_of(self, name: str) -> str | None:
        """Return the consumer group that reads an engine's topic, if it is known."""
        engine = self.engines[name]
        return engine.consumer_group or (f"{self.kafka.group_id}-engine-{name}" if engine.connector else None)

    def corpus_languages(self) -> list[str]:
        """List the languages that have corpora, each once, as it is first spelt."""
        tags = list(dict.fromkeys(tag for domain in self.domains.values() for tag in domain.corpora))
        return sorted({next(first for first in tags if languages.same(first, tag)) for tag in tags})

    def model_post_init(self, context: dict[str, Path] | None) -> None:
        """Remember the folder that the settings were read from."""
        self._folder = (context or {}).get("folder", Path())

    @model_validator(mode="after")
    def _connectors_have_own_topics(self) -> Self:
        kafka = self.kafka
        used = [kafka.input_topic, kafka.dead_letter_topic, kafka.replay_progress_topic]
        used += (engine.topic for engine in self.engines.values())
        for name in self.connected:
            if not {kafka.result_topic, kafka.parts_topic}.isdisjoint(used):
                raise ValueError("kafka.result_topic: choose a topic that has no other use")
            if used[3:].count(self.engines[name].topic) > 1:
                raise ValueError(f"engines.{name}.topic: an engine with a connector needs a topic of its own")
        return self

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        own_topics = {self.kafka.input_topic, self.kafka.dead_letter_topic}
        if len(own_topics) < 2:
            raise ValueError("kafka.dead_letter_topic: choose another topic than input_topic")
        if self.kafka.replay_progress_topic in {*own_topics, *(engine.topic for engine in self.engines.values())}:
            raise ValueError("kafka.replay_topic: choose a topic that has no other use")
        if len({name.lower() for name in self.domains}) < len(self.domains):
            raise ValueError("domains: two names differ only in letter case; rename one")
        if taken := self.fields.keys() & (RESERVED | DocumentFields.__annotations__.keys()):
            raise ValueError(
                f'fields.{min(taken)}: this name is ours; put the sender\'s first, as in to = "target_lang"'
            )
        for name, engine in self.engines.items():
            if engine.topic in own_topics:
                raise ValueError(f"engines.{name}.topic: choose another topic than the input and dead letters")
            for domain in engine.domains:
                if self.domains and domain not in self.domains:
                    known = ", ".join(self.domains)
                    raise ValueError(f"engines.{name}.domains: there is no domain '{domain}'; use one of {known}")
            if engine.canary and engine.canary.engine not in self.engines.keys() - {name}:
                others = ", ".join(other for other in self.engines if other != name)
                raise ValueError(f"engines.{name}.canary.engine: name another configured engine: {others or 'add one'}")
        check_rules(self.rules, self.engines, self.domains)
        for name, row in self.quality.items():
            if name not in self.engines:
                raise ValueError(f"quality.{name}: there is no such engine; use one of {', '.join(self.engines)}")
            missing = {domain for other in self.quality.values() for domain in other} - set(row)
            if missing:
                raise ValueError(f"quality.{name}: add a figure for {', '.join(sorted(missing))}")
            if self.domains and (unknown := set(row) - set(self.domains)):
                raise ValueError(f"quality.{name}: there is no domain '{min(unknown)}'; remove or rename it")
        return self
