"""The check that Jaja et al. propose: a translation should lie among the domains as its source does."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from mt_router.errors import BundleError
from mt_router.model.bundle import Bundle
from mt_router.model.measures import JS, KNOWN, WEIGHTS, WORDS
from mt_router.model.profile import Profile
from mt_router.model.scorer import score


class TextScores(TypedDict):
    """The scores of a whole text, by domain."""

    language: str
    js: dict[str, float]
    weights: dict[str, float]
    nearest: str  # the domain with the lowest JS
    unknown_words: float  # the share that occur in no corpus


class EngineCheck(TypedDict):
    """A source text's scores beside those of its translation."""

    source: TextScores
    translation: TextScores
    same_nearest_domain: bool


def require_profile(bundle: Bundle, language: str) -> Profile:
    """Return the bundle's profile for a language. Raises `BundleError` if it has none."""
    if (profile := bundle.profile_for(language)) is None:
        raise BundleError(
            f"the bundle has no {language} profiles, only {', '.join(bundle.profiles)}; add corpora and build"
        )
    return profile


def whole_text_scores(profile: Profile, lines: Sequence[str]) -> TextScores:
    """Score the lines as one document."""
    whole = score(profile.tables, profile.tokeniser.tokenise(lines), np.array([0, len(lines)]))
    js, counts = dict(zip(profile.domains, whole.by_domain(JS)[0].tolist(), strict=True)), whole.counts[0]
    return TextScores(
        language=profile.language,
        js=js,
        weights=dict(zip(profile.domains, whole.by_domain(WEIGHTS)[0].tolist(), strict=True)),
        nearest=min(js, key=js.__getitem__),
        unknown_words=float(1 - counts[KNOWN] / max(counts[WORDS], 1)),
    )


def check_translation(bundle: Bundle, source: tuple[str, list[str]], translation: tuple[str, list[str]]) -> EngineCheck:
    """Score a text and its translation, each given as a language and its lines."""
    before, after = (
        whole_text_scores(require_profile(bundle, language), lines) for language, lines in (source, translation)
    )
    return EngineCheck(source=before, translation=after, same_nearest_domain=before["nearest"] == after["nearest"])
