"""The encode stage for Python callers: builds each choice into a typed `Decision`."""

from functools import cache

from mt_router.config.fields import BACKGROUND
from mt_router.messages.decision import SCHEMA, Decision, DecisionChoice, DecisionScores, Group, Reason, Sentence
from mt_router.routing.policy import Choice
from mt_router.routing.rounding import ONE, round_scores
from mt_router.routing.scoring import ScoredBatch


def choice_fields(
    bundle: str, engine: str, reason: Reason, preferred: str | None, detected_lang: str | None
) -> DecisionChoice:
    """Return the fields that say where a document goes."""
    fields = DecisionChoice(schema=SCHEMA, bundle=bundle, engine=engine, reason=reason.value)
    if preferred:
        fields["preferred_engine"] = preferred
    if detected_lang:
        fields["detected_lang"] = detected_lang
    return fields


def no_scores() -> DecisionScores:
    """Return the scores of a document whose language has no profile."""
    return DecisionScores(domain=None, confidence=0.0, js={}, components=[], weights=[], hybrid=[], sentences=[])


class _BatchScores:
    """A batch's rounded scores, as shares. Only a document's own rows become Python objects, when it is built."""

    def __init__(self, batch: ScoredBatch) -> None:
        rounded, self._domains = round_scores(batch), batch.profile.domains
        self._components = [*self._domains, BACKGROUND]
        self._best, self._confidences = rounded.domains.tolist(), (rounded.confidences / ONE).tolist()
        self._js, self._weights = rounded.js / ONE, rounded.document_weights / ONE
        self._group_offsets, self._group_weights = rounded.group_offsets.tolist(), rounded.group_weights / ONE
        self._group_components = rounded.group_components.tolist()
        self._sentence_offsets = rounded.sentence_offsets.tolist()
        self._sentence_weights = rounded.sentence_weights / ONE
        self._sentence_groups = rounded.sentence_groups.tolist()
        self._sentence_domains = rounded.sentence_domains.tolist()
        self._has_spans, self._points = rounded.has_spans.tolist(), rounded.point_offsets.tolist()

    def _hybrid(self, row: int) -> list[Group]:
        return [
            {
                "component": self._components[self._group_components[index]],
                "weights": self._group_weights[index].tolist(),
            }
            for index in range(self._group_offsets[row], self._group_offsets[row + 1])
        ]

    def _sentences(self, row: int) -> list[Sentence]:
        first, last = self._sentence_offsets[row : row + 2]
        points, sentences = self._points, []
        for index, weights in enumerate(self._sentence_weights[first:last].tolist(), first):
            domain = self._domains[self._sentence_domains[index]]
            sentence: Sentence = {"weights": weights, "group": self._sentence_groups[index], "domain": domain}
            if self._has_spans[row]:
                sentence["start"], sentence["end"] = points[index] - points[first], points[index + 1] - points[first]
            sentences.append(sentence)
        return sentences

    def of(self, row: int) -> DecisionScores:
        """Return one document's scores."""
        return {
            "domain": self._domains[self._best[row]],
            "confidence": self._confidences[row],
            "js": dict(zip(self._domains, self._js[row].tolist(), strict=True)),
            "components": self._components.copy(),
            "weights": self._weights[row].tolist(),
            "hybrid": self._hybrid(row),
            "sentences": self._sentences(row),
        }


class DecisionBuilder:
    """Builds decisions. It keeps the scores of every batch that it has seen, so make one for each chunk."""

    def __init__(self, bundle: str) -> None:
        self._bundle, self._scores_of = bundle, cache(_BatchScores)

    def build(self, choice: Choice) -> Decision:
        """Join the document's own fields, its choice and its scores."""
        assessment, document = choice.assessment, choice.assessment.document
        return {
            **document.fields(),
            **choice_fields(self._bundle, choice.engine, choice.reason, choice.preferred, document.detected_lang),
            "mt_router": choice.gains.fields(assessment.row),
            **(self._scores_of(assessment.batch).of(assessment.row) if assessment.batch else no_scores()),
        }
