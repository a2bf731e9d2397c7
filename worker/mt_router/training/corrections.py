"""Learns from owners' corrections what to add to each domain's probability, by the words of a text.

The corrections do not join the corpora, whose words a bundle keeps. Beside them stand texts that must stay as they
are: lines of the corpora, and words drawn from the language at large. Without those, corrections that all name one
domain would teach that all text is of it.
"""

from collections.abc import Sequence

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.config.settings import Routing
from mt_router.model.fit import Fit, shifted
from mt_router.model.profile import Profile
from mt_router.model.terms import NO_TABLE
from mt_router.text.batch import analyse
from mt_router.text.word_lists import general_words
from mt_router.training.outcomes import Example
from mt_router.training.reading import read_texts
from mt_router.training.ridge import solve
from mt_router.training.terms import terms_of
from mt_router.training.validation import FEWEST_OUTCOMES, Lesson, documents_of, held_out, interval

_WORD_VARIANCE = 1.0
_ANCHORS = 2000  # of each kind
_WORDS_PER_LINE = 12


def _anchors(samples: Sequence[Sequence[str]], language: str) -> list[str]:
    lines = [line for sample in samples for line in sample[: _ANCHORS // len(samples)]]
    if words := general_words(language):
        shares = np.array(list(words.values()))
        drawn = np.random.default_rng(0).choice(list(words), (_ANCHORS, _WORDS_PER_LINE), p=shares / shares.sum())
        lines += map(" ".join, drawn.tolist())
    return lines


def _is_right(fit: Fit, truths: Array) -> Array:
    """Mark the rows whose most probable answer, a domain or none, is the true one."""
    answers = [np.column_stack([one, 1 - one.sum(axis=1)]).argmax(axis=1) for one in (fit.confidences, truths)]
    return np.equal(*answers).astype(float)


def learn_corrections(
    examples: Sequence[Example], profile: Profile, samples: Sequence[Sequence[str]], routing: Routing
) -> tuple[Array, Lesson]:
    """Return the profile's table of corrections, which is empty unless held-out ones then come out right more often."""
    lesson, count, rules = Lesson(profile.language, None, len(examples)), len(examples), profile.tokeniser.rules
    if count < FEWEST_OUTCOMES:
        return NO_TABLE, lesson
    texts = [example.text for example in examples]
    fit = read_texts(texts, rules, profile, routing.model_copy(update={"min_words": 1}))[0].fit
    truths = np.array([[example.domain == domain for domain in profile.domains] for example in examples], float)
    terms = terms_of(analyse([*texts, *([line] for line in _anchors(samples, profile.language))], rules), rules)
    # A text that was right but foreign is still to be claimed, and one that was wrong is to be let go.
    targets = np.zeros((terms.matrix.shape[0], len(profile.domains)))
    targets[:count] = np.where(truths, 1 - fit.familiar, -fit.confidences)
    variances = np.full((len(terms.used), len(profile.domains)), _WORD_VARIANCE)

    def slopes(seen: Array) -> Array:
        rows = np.append(seen, np.arange(count, len(targets)))
        return solve(terms.matrix[rows], targets[rows], np.ones(len(rows)), variances)

    documents = documents_of(examples)
    after = shifted(fit, held_out(documents, lambda seen, unseen: terms.matrix[unseen] @ slopes(seen)))
    lesson.gain = interval(100 * (_is_right(after, truths) - _is_right(fit, truths)), np.ones(count), documents)
    if lesson.gain.low <= 0:
        return NO_TABLE, lesson
    lesson.learnt = "words"
    return terms.table(slopes(np.arange(count))), lesson
