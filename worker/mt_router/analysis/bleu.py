"""Computes the BLEU of any choice of engine per line, from sacreBLEU's statistics."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sacrebleu.metrics import BLEU

from mt_router.analysis.labelled import Labelled, references, translations
from mt_router.analysis.report import Estimate, QualityTable
from mt_router.compiled.jit import Array
from mt_router.config.settings import Settings
from mt_router.messages import languages
from mt_router.routing.eligibility import eligible_engines

_TOKENISERS = {"zh": "zh", "ja": "char", "ko": "char"}  # The usual ones for the last two need MeCab.
_RESAMPLES = 200  # enough for an interval that is printed to one decimal
Statistics = dict[str, list[Array]]  # engine -> for each labelled set, [line, statistic]


def tokeniser_for(language: str) -> str:
    """Name the tokeniser that sacreBLEU is to use for a target language."""
    return _TOKENISERS.get(languages.primary(language), "13a")


def signature(language: str) -> str:
    """Return sacreBLEU's signature for our corpus scores in this target language."""
    return str(BLEU(tokenize=tokeniser_for(language), references=[[""]]).get_signature())


def line_statistics(hypotheses: Sequence[str], truths: Sequence[str], language: str) -> Array:
    """Count what BLEU sums, as `[line, statistic]`. A line without a reference has zeros."""
    metric = BLEU(tokenize=tokeniser_for(language), effective_order=True)
    scores = (
        metric.sentence_score(text if truth.strip() else "", [truth])
        for text, truth in zip(hypotheses, truths, strict=True)
    )
    return np.array([[score.sys_len, score.ref_len, *score.counts, *score.totals] for score in scores])


def bleu(statistics: Array) -> float:
    """Compute corpus BLEU from rows of statistics."""
    sums = statistics.sum(axis=0).tolist()
    return float(BLEU.compute_bleu(sums[2:6], sums[6:], sums[0], sums[1], smooth_method="exp").score)


def with_interval(statistics: Array) -> Estimate:
    """Compute corpus BLEU with a 95% bootstrap interval over the rows."""
    random = np.random.default_rng(0)
    resampled = [bleu(statistics[random.integers(len(statistics), size=len(statistics))]) for _ in range(_RESAMPLES)]
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    return Estimate(value=bleu(statistics), low=low, high=high)


def engine_statistics(
    settings: Settings, sets: Sequence[Labelled], folder: Path, source: str, target: str
) -> Statistics:
    """Read every eligible engine's translations from `folder`, and count their statistics."""
    truths = [references(labelled, target) for labelled in sets]
    return {
        engine: [
            line_statistics(translations(labelled, folder, engine, target), truth, target)
            for labelled, truth in zip(sets, truths, strict=True)
        ]
        for engine in eligible_engines(settings.engines, source, target, None)
    }


def quality_table(sets: Sequence[Labelled], statistics: Statistics) -> QualityTable:
    """Compute each engine's BLEU in each domain."""
    return {
        engine: {
            domain: bleu(np.concatenate([rows for one, rows in zip(sets, by_set, strict=True) if one.domain == domain]))
            for domain in dict.fromkeys(labelled.domain for labelled in sets)
        }
        for engine, by_set in statistics.items()
    }
