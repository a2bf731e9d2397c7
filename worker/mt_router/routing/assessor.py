"""The assess stage: finds each document's language, and scores the documents of each language together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from itertools import chain, count, repeat

from mt_router.compiled.jit import lengths_of
from mt_router.config.settings import Settings
from mt_router.messages.decision import Reason
from mt_router.messages.document import Document
from mt_router.messages.rejection import Rejection
from mt_router.model.bundle import Bundle
from mt_router.routing.assessment import Assessment, BestDomain
from mt_router.routing.decoding import size_rejection
from mt_router.routing.gains import Reading
from mt_router.routing.scoring import ProfileScorer, ScoredBatch
from mt_router.text import detection
from mt_router.text.batch import TextBatch, analyse
from mt_router.text.samples import samples_of


def _detect_languages(documents: dict[int, Document]) -> dict[int, Assessment | Rejection]:
    """Give each document its detected language. Returns the assessments of those for which none can be detected."""
    samples = samples_of([document.content for document in documents.values()])
    found = iter(detection.detect(enough) if (enough := list(filter(None, samples))) else ())
    undetected: dict[int, Assessment | Rejection] = {}
    for (index, document), sample in zip(documents.items(), samples, strict=True):
        if sample and (language := next(found)):
            document.source_lang, document.detected_lang = detection.with_script(language, sample), language
        else:
            undetected[index] = Assessment(document, Reason.UNDETECTED_LANGUAGE if sample else Reason.TOO_SHORT)
    return undetected


def _assessments(documents: Sequence[Document], batch: ScoredBatch) -> list[Assessment]:
    """Turn the batch's rows into an assessment for each document."""
    verdicts, profile, domains = batch.verdicts, batch.profile, batch.verdicts.domains.tolist()
    novelties, *figures = verdicts.figures.tolist()
    is_novel, _, words, known_words = verdicts.facts.tolist()
    assessments = list(
        map(
            Assessment,
            documents,
            repeat(None),
            words,
            known_words,
            novelties,
            map(bool, is_novel),
            domains,
            verdicts.fit.confidences.tolist(),
            map(BestDomain, repeat(profile.language), map(profile.domains.__getitem__, domains), *figures),
            repeat(batch),
            count(),
            repeat(batch.reading),
        )
    )
    for row in batch.in_wrong_language:
        assessments[row].language_problem = Reason.WRONG_LANGUAGE
    for row, shares in batch.blends.items():
        heaviest = shares.index(max(shares))
        assessments[row] = replace(
            assessments[row], is_novel=False, is_blend=True, domain=heaviest, probabilities=shares
        )
    return assessments


def _language_for(bundle: Bundle, tag: str | None) -> str | None:
    """Name the language under which the bundle has a profile for this one, or else outcomes."""
    if profile := bundle.profile_for(tag):
        return profile.language
    return next((learnt.source for learnt in bundle.gains_from(tag).values()), None)


class Assessor:
    """Assesses documents against a bundle."""

    def __init__(self, settings: Settings, bundle: Bundle) -> None:
        self._limits, self._language_for = settings.limits, lru_cache(maxsize=1024)(partial(_language_for, bundle))
        self._scorers = {
            language: ProfileScorer(profile, settings.routing) for language, profile in bundle.profiles.items()
        }
        self._rules = {source: one.rules for source, own in bundle.gains.items() for one in own.values()}
        self._rules |= {language: profile.tokeniser.rules for language, profile in bundle.profiles.items()}

    def assess(self, documents: Sequence[Document | Rejection]) -> list[Assessment | Rejection]:
        """Assess the documents, in order. A rejection passes through, and a document past a limit becomes one."""
        unnamed = {at: one for at, one in enumerate(documents) if isinstance(one, Document) and not one.source_lang}
        results = _detect_languages(unnamed) if unnamed else {}
        by_language: dict[str, dict[int, Document]] = defaultdict(dict)
        for index, document in enumerate(documents):
            if not isinstance(document, Document):
                results[index] = document
            elif language := self._language_for(document.source_lang):
                by_language[language][index] = document
            elif document.source_lang:
                results[index] = Assessment(document, Reason.UNSUPPORTED_LANGUAGE)
        for language, own in by_language.items():
            results.update(self._assess_language(language, own))
        return list(map(results.__getitem__, range(len(documents))))

    def _assess_language(
        self, language: str, documents: dict[int, Document]
    ) -> Iterable[tuple[int, Assessment | Rejection]]:
        """Assess documents of one language as a batch. Each result keeps its document's key."""
        contents = [document.content for document in documents.values()]
        text = analyse(contents, self._rules[language])
        if rejections := self._past_limits(text, documents):
            documents = {index: document for index, document in documents.items() if index not in rejections}
            contents = [document.content for document in documents.values()]
            text = analyse(contents, self._rules[language])
        if scorer := self._scorers.get(language):
            assessments = _assessments(list(documents.values()), scorer.score(text, contents))
        else:  # Only its outcomes are known.
            reading = Reading.of_text(text)
            assessments = [
                Assessment(document, Reason.UNSUPPORTED_LANGUAGE, row=row, reading=reading)
                for row, document in enumerate(documents.values())
            ]
        return chain(rejections.items(), zip(documents, assessments, strict=True))

    def _past_limits(self, text: TextBatch, documents: dict[int, Document]) -> dict[int, Rejection]:
        """Reject the documents that have too many sentences or tokens. Each target's decision repeats the sentences."""
        copies = [len(document.targets) or 1 for document in documents.values()]
        if not size_rejection(self._limits, (len(text.point_offsets) - 1) * max(copies), len(text.tokens.kinds)):
            return {}  # not even all together
        token_offsets = text.tokens.sentence_offsets[text.document_offsets]
        sentences, tokens = lengths_of(text.document_offsets) * copies, lengths_of(token_offsets)
        rejections = map(size_rejection, repeat(self._limits), sentences, tokens)
        return {index: rejection for index, rejection in zip(documents, rejections, strict=True) if rejection}
