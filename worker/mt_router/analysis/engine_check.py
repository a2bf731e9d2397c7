"""The check that Jaja et al. propose: a translation should lie among the domains as its source does."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mt_router import languages
from mt_router.errors import BundleError
from mt_router.profiles.bundle import Bundle
from mt_router.profiles.profile import Profile
from mt_router.scoring.evidence import KNOWN, WORDS
from mt_router.scoring.scorer import score
from mt_router.text.tokens import tokenise


def profile_for(bundle: Bundle, language: str) -> Profile:
    if (found := languages.closest(language, bundle.profiles)) is None:
        raise BundleError(
            f"the bundle has no {language} profiles, only {', '.join(bundle.profiles)}; add corpora and build"
        )
    return bundle.profiles[found]


def whole_text_scores(profile: Profile, lines: Sequence[str]) -> dict[str, Any]:
    scores = score(profile.tables, tokenise(lines, split_clitics=profile.split_clitics), np.array([0, len(lines)]))
    js, counts = (dict(zip(profile.domains, scores.js[0].tolist(), strict=True)), scores.documents.word_counts[0])
    return {
        "language": profile.language,
        "js": js,
        "weights": dict(zip(profile.domains, scores.documents.weights[0].tolist(), strict=False)),
        "nearest": min(js, key=js.__getitem__),
        "unknown_words": float(1 - counts[KNOWN] / max(counts[WORDS], 1)),
    }


def check_translation(
    bundle: Bundle, source: tuple[str, list[str]], translation: tuple[str, list[str]]
) -> dict[str, Any]:
    """Each side is a language and its lines."""
    before, after = (
        whole_text_scores(profile_for(bundle, language), lines) for language, lines in (source, translation)
    )
    return {"source": before, "translation": after, "same_nearest_domain": before["nearest"] == after["nearest"]}
