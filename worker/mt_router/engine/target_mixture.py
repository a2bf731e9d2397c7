"""Applies a decision's weights to the target language's models, with KenLM."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.config.connector import Weighting
from mt_router.config.fields import BACKGROUND
from mt_router.errors import BundleError, RouterError
from mt_router.messages import languages
from mt_router.model.bundle import despite_swaps
from mt_router.model.manifest import read_manifest, tokeniser_of, verify
from mt_router.translation.mixing import on_target_side


class TargetMixture:
    """A bundle's n-gram models of one target language, to be mixed under a decision's weights."""

    def __init__(self, bundle: str | Path, language: str) -> None:
        despite_swaps(Path(bundle), lambda: self._load(Path(bundle), language))

    def _load(self, bundle: Path, language: str) -> None:
        try:
            import kenlm
        except ImportError:
            raise RouterError("the target mixture needs KenLM; install mt-router[engine]") from None
        manifest = read_manifest(bundle)
        found = languages.closest(languages.canonical(language) or language, manifest["languages"])
        if found is None:
            raise BundleError(f"{bundle} has no {language} models; give the domains {language} corpora and build")
        if f"{found}/{BACKGROUND}.arpa" not in manifest["files"]:
            raise BundleError(f"{bundle} has no ARPA models; set profiles.arpa_files = true and build")
        verify(bundle, manifest, ".arpa")
        entry, config = manifest["languages"][found], kenlm.Config()
        config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
        self.components: list[str] = [*entry["domains"], BACKGROUND]
        self._models = [kenlm.Model(str(Path(bundle, found, f"{name}.arpa")), config) for name in self.components]
        self._tokeniser = tokeniser_of(manifest, found)
        if read_manifest(bundle) != manifest:  # KenLM opened the files after they were checked.
            raise BundleError(f"{bundle} changed while it was being loaded")

    def weights(self, decision: Mapping[str, Any], sentence: int = 0, weighting: Weighting = "hybrid") -> Array:
        """Return the decision's weights in the order of `components`.

        A domain without a target model gives its weight to the background. A decision without sentence detail has
        only document weights, and one that was not scored has none.
        """
        if weighting == "background" or not decision["components"]:
            return on_target_side(np.ones(1), [BACKGROUND], self.components)
        values = decision["weights"]
        if weighting != "document" and decision["sentences"]:
            detail = decision["sentences"][sentence]
            values = (decision["hybrid"][detail["group"]] if weighting == "hybrid" else detail)["weights"]
        return on_target_side(np.array(values), decision["components"], self.components)

    def token_probabilities(self, text: str) -> Array:
        """Return each model's probabilities, as `[token, component]`. The end marker is the last token."""
        tokens = " ".join(self._tokeniser.tokenise([text]).spell())
        return np.asarray([[10**score for score, _, _ in model.full_scores(tokens)] for model in self._models]).T

    def score(self, text: str, weights: Array) -> float:
        """Return the mean log-probability of the text's tokens under the mixture, in nats."""
        return float(np.log(self.token_probabilities(text) @ weights).mean())

    def rerank(
        self, hypotheses: Sequence[tuple[str, float]], weights: Array, strength: float = 0.1
    ) -> list[tuple[str, float]]:
        """Add `strength` times our score to each hypothesis's length-normalised one, and sort them best first."""
        rescored = [(text, score + strength * self.score(text, weights)) for text, score in hypotheses]
        return sorted(rescored, key=lambda hypothesis: -hypothesis[1])
