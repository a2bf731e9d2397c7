"""The router: takes documents through the stages, decode, assess, choose and encode, a chunk at a time."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice, repeat
from pathlib import Path
from typing import Any, cast

import numpy as np

from mt_router.config.load import load_settings
from mt_router.config.rules import place_of
from mt_router.config.settings import Settings
from mt_router.errors import ConfigError
from mt_router.messages.decision import Decision
from mt_router.messages.document import Document
from mt_router.messages.rejection import Cause, Rejection, RejectionFields, each_of
from mt_router.model.bundle import Bundle, load_bundle
from mt_router.routing import splitting
from mt_router.routing.assessment import Assessment
from mt_router.routing.assessor import Assessor
from mt_router.routing.decoding import decode, decode_fields
from mt_router.routing.eligibility import EligibleEngines
from mt_router.routing.encoding import Answer, EncodedDecision, Encoder
from mt_router.routing.field_names import FieldNames
from mt_router.routing.gains import Estimator
from mt_router.routing.masking import mask_documents
from mt_router.routing.policy import Choice, Chosen, Policy
from mt_router.routing.rulebook import Rulebook, Ruling
from mt_router.routing.step import Unavailable

_ALL_AVAILABLE = Unavailable()
_BYTES_AT_ONCE = 1200 << 10  # Enough for common words' rows to stay in the cache, and few enough for its own arrays.
_USUAL_WIDTH = 16  # lanes; with more domains than fit these, a chunk is shorter
_LARGE_BLOCK = 30 << 20  # bytes; more than all of a chunk's arrays
_LEAST_BYTES = 100  # for each document, so that a chunk of tiny or rejected ones ends too
_MOST_SETS = 24  # of eligible engines in a chunk, since each set's gains are worked out for all of it


def _in_chunks(
    documents: Iterable[Document | Rejection], most_bytes: int, set_of: Callable[[Document], Hashable] | None
) -> Iterator[list[Document | Rejection]]:
    chunk, size, sets = [], 0, set()
    for document in documents:
        chunk.append(document)
        size += _LEAST_BYTES + (
            len(document.raw) * (len(document.targets) or 1) if isinstance(document, Document) else 0
        )
        if set_of and isinstance(document, Document):
            sets.add(set_of(document))
        if size >= most_bytes or len(sets) >= _MOST_SETS:
            yield chunk
            chunk, size, sets = [], 0, set()
    if chunk:
        yield chunk


def _keep_freed_memory() -> None:
    """Stop glibc from handing each chunk's arrays back to the system, whose page faults cost a seventh of the time.

    Once a large block has been freed, it keeps up to twice that much for reuse (see M_MMAP_THRESHOLD in mallopt(3)).
    """
    for _ in range(2):  # The second comes from that store, for which NumPy then asks the system for huge pages.
        np.empty(_LARGE_BLOCK, np.uint8)


def _check_names(settings: Settings, bundle: Bundle) -> None:
    known = {*settings.domains, *(domain for profile in bundle.profiles.values() for domain in profile.domains)}
    for name, engine in settings.engines.items():
        if unknown := set(engine.domains) - known:
            raise ConfigError(f"engines.{name}.domains: the bundle has no '{min(unknown)}'; build it or remove it")
        if engine.reach == "broad" and any(profile.calibration.novelty for profile in bundle.profiles.values()):
            raise ConfigError(f"engines.{name}.reach: a bundle of format 1 cannot tell subjects; run `mt-router build`")
    for number, rule in enumerate(settings.rules, 1):
        if rule.domain and rule.domain not in known:
            raise ConfigError(f"{place_of([number])}: domain: the bundle has no '{rule.domain}'; build it or remove it")


def _for_each_target(assessment: Assessment) -> list[Assessment]:
    """Share a document's scores among its copies for each target."""
    whole = assessment.document
    return [
        replace(assessment, document=replace(whole, raw=one.raw, target_lang=one.target_lang, targets=()))
        for one in whole.targets
    ]


def _new_policy(
    settings: Settings, bundle: Bundle, source: str | None, target: str | None, tenant: str | None, ruling: Ruling
) -> Policy:
    profile = bundle.profile_for(source)
    eligible = EligibleEngines(settings.engines, profile.domains if profile else (), source, target, tenant, ruling)
    is_corrected = profile is not None and len(profile.tables.arrays.corrections) > 0
    return Policy(Estimator(settings, eligible, bundle.gains_for(source, target), is_corrected))


class Router:
    """Routes documents under one bundle and one set of settings. It is immutable, and threads may share it."""

    def __init__(self, settings: Settings, bundle: Bundle | None = None) -> None:
        if not settings.engines:
            raise ConfigError("engines: none is configured; add [engines.general] with a topic and fallback = true")
        self.settings, self.bundle = settings, bundle or load_bundle(settings.bundle)
        _check_names(settings, self.bundle)
        _keep_freed_memory()
        self._assessor, self._encoder = Assessor(settings, self.bundle), Encoder(self.bundle)
        widths = [profile.tables.width for profile in self.bundle.profiles.values()]
        self._chunk_bytes = _BYTES_AT_ONCE * _USUAL_WIDTH // max([_USUAL_WIDTH, *widths])
        self.field_names = FieldNames(settings) or None
        self._tenants = frozenset(tenant for engine in settings.engines.values() for tenant in engine.tenants or ())
        self.ruling_for = Rulebook(settings).ruling_for
        varieties = len(self._tenants) + len(settings.rules)
        self._has_many_sets = varieties > _MOST_SETS // 3
        self._policies = lru_cache(maxsize=1024 + 2 * varieties)(partial(_new_policy, settings, self.bundle))

    @classmethod
    def from_config(cls, path: str | Path) -> Router:
        """Load a router.toml and its bundle."""
        return cls(load_settings(path))

    def _set_of(self, document: Document) -> Hashable:
        """Return what is the same for documents that tenants and rules leave the same engines."""
        ruling = self.ruling_for(document)
        return document.tenant in self._tenants and document.tenant, frozenset(ruling.engines or ()), ruling.domain

    def _chunks(self, documents: Iterable[Document | Rejection]) -> Iterator[list[Document | Rejection]]:
        return _in_chunks(documents, self._chunk_bytes, self._set_of if self._has_many_sets else None)

    def decode(self, records: Iterable[bytes | None]) -> Iterator[Document | Rejection]:
        """Check each record of JSON."""
        return map(decode, records, repeat(self.settings.limits), repeat(self.field_names))

    def decide(self, records: Iterable[bytes | None], unavailable: Unavailable = _ALL_AVAILABLE) -> Iterator[Answer]:
        """Yield, for each record of JSON, its encoded decisions or its rejection."""
        return self.decide_documents(self.decode(records), unavailable)

    def decide_documents(
        self, documents: Iterable[Document | Rejection], unavailable: Unavailable = _ALL_AVAILABLE, whole: bool = False
    ) -> Iterator[Answer]:
        """Do as `decide` does, for freshly decoded documents. With `whole`, split none."""
        for chunk in self._chunks(documents):
            yield from self.encode(self.choose(self.assess(chunk, whole), unavailable))

    def encode(self, chosen: Iterable[Chosen]) -> list[Answer]:
        """Encode the choices of each document."""
        return self._encoder.encode(chosen)

    def route_many(self, documents: Iterable[Mapping[str, Any]]) -> Iterator[Decision | RejectionFields]:
        """Yield what `mt-router route` would print, as dictionaries."""
        decoded = map(decode_fields, documents, repeat(self.settings.limits), repeat(self.field_names))
        for line, answer in enumerate(self.decide_documents(decoded), 1):
            for one in each_of(answer):
                yield one.fields(line) if isinstance(one, Rejection) else one.fields()

    def route(self, document: Mapping[str, Any]) -> Decision:
        """Return the decision for one document, taken whole. Raises `Rejection`."""
        return self.decision_of(self.choose_one(decode_fields(document, self.settings.limits, self.field_names)))

    def decision_of(self, choice: Choice) -> Decision:
        """Return the decision that one choice comes to."""
        ((decision,),) = cast("list[list[EncodedDecision]]", self._encoder.encode([[choice]]))
        return decision.fields()

    def choose_one(self, document: Document | Rejection) -> Choice:
        """Assess one document and choose its engine, without splitting it. Raises `Rejection`."""
        if isinstance(document, Document) and len(document.targets) > 1:
            raise Rejection(Cause.INVALID_DOCUMENT, "target_lang lists several languages; name one for one decision")
        (choices,) = self.choose(self.assess([document], whole=True))
        if isinstance(choice := each_of(choices)[0], Rejection):
            raise choice
        return choice

    def choose_records(self, records: Iterable[bytes | None]) -> Iterator[Chosen]:
        """Assess records of JSON and choose their engines, as `decide` does, but encode nothing."""
        for documents in self._chunks(self.decode(records)):
            yield from self.choose(self.assess(documents))

    def assess(self, documents: Sequence[Document | Rejection], whole: bool = False) -> list[Assessment | Rejection]:
        """Mask and assess freshly decoded documents, and with `routing.split` their parts too."""
        mask_documents(documents, self.bundle.mask)
        assessments = self._assessor.assess(documents)
        for one in assessments:
            if isinstance(one, Assessment) and one.document.targets:
                one.targets = _for_each_target(one)
        if self.settings.routing.split and not whole:
            self._assess_parts([one for one in assessments if isinstance(one, Assessment)])
        return assessments

    def _assess_parts(self, assessments: Sequence[Assessment]) -> None:
        cuts = [
            (whole, splitting.cut(whole, self.policy_for(whole.document).eligible, len(one.targets) or 1))
            for one in assessments
            for whole in one.targets or [one]
        ]
        assessed = iter(self._assessor.assess([part for _, parts in cuts for part in parts]))
        for whole, parts in cuts:
            own = [part for part in islice(assessed, len(parts)) if isinstance(part, Assessment)]
            whole.parts = own if len(own) == len(parts) else ()

    def choose(
        self, assessments: Iterable[Assessment | Rejection], unavailable: Unavailable = _ALL_AVAILABLE
    ) -> list[Chosen]:
        """Choose each document's engine, or its parts' engines. A rejection passes through."""
        return [
            one
            if isinstance(one, Rejection)
            else self._choose_for_each(one.targets, unavailable)
            if one.targets
            else self.policy_for(one.document).choose(one, unavailable)
            for one in assessments
        ]

    def _choose_for_each(self, targets: Sequence[Assessment], unavailable: Unavailable) -> Chosen:
        chosen: list[Choice | Rejection] = []
        for target, own in zip(targets, self.choose(targets, unavailable), strict=True):
            chosen += [Rejection(own.cause, own.message, target.document)] if isinstance(own, Rejection) else own
        return chosen

    def policy_for(self, document: Document) -> Policy:
        """Return the policy for the document's languages, its tenant and the rules that match it."""
        tenant = document.tenant if document.tenant in self._tenants else None
        return self._policies(document.source_lang, document.target_lang, tenant, self.ruling_for(document))
