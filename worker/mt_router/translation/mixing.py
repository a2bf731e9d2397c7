"""Finds the weights under which a bundle's subword models are mixed, for the sentences of a document."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.config.connector import Weighting
from mt_router.config.fields import BACKGROUND
from mt_router.config.settings import Routing
from mt_router.errors import BundleError
from mt_router.messages import languages
from mt_router.model.bundle import Bundle, despite_swaps, load_bundle
from mt_router.model.manifest import Manifest, SubwordsEntry, read_manifest
from mt_router.model.measures import WEIGHTS
from mt_router.model.subwords import FIRST_SUBWORD, SubwordModels
from mt_router.routing.scoring import ProfileScorer, ScoredBatch
from mt_router.text.batch import analyse
from mt_router.text.markup.masking import visible
from mt_router.text.markup.placeholders import as_one_word
from mt_router.text.subwords import Subwords
from mt_router.translation.sentences import STAND_IN


class Weights(NamedTuple):
    """What a decoder needs to know of some source sentences."""

    values: Array  # [sentence, component]
    familiarity: Array  # [sentence]: the probability that its document is like the corpora
    has_stand_ins: Array  # [sentence]

    def take(self, chosen: Sequence[int] | slice) -> Weights:
        """Return those of the chosen sentences, for one batch."""
        return Weights._make(field[chosen] for field in self)


def on_target_side(weights: Array, source: Sequence[str], target: Sequence[str]) -> Array:
    """Put the source components' weights in the target's order. One that the target lacks goes to the background."""
    places = [target.index(name if name in target else BACKGROUND) for name in source]
    return weights @ np.eye(len(target))[places]


def entries_for(bundle: Path, manifest: Manifest, subwords: Subwords) -> dict[str, SubwordsEntry]:
    """Find, by language, the bundle's models on these subwords. Raises `BundleError` if there are none."""
    if not (entries := manifest.get("subwords")):
        raise BundleError(
            f"{bundle} has no target models for a decoder; run `mt-router build` with the engine's mixture set"
        )
    if own := {entry["language"]: entry for entry in entries if entry["fingerprint"] == subwords.fingerprint}:
        return own
    made_for = ", ".join(dict.fromkeys("{model} ({fingerprint})".format_map(entry) for entry in entries))
    raise BundleError(
        f"{bundle} has target models for the tokeniser of {made_for}, and this model's differs "
        f"({subwords.fingerprint}); run `mt-router build`"
    )


def _source_weights(batch: ScoredBatch, weighting: Weighting) -> Array:
    if weighting == "hybrid":
        return batch.groups.weights[batch.groups.of_sentences]
    return (batch.sentences if weighting == "sentence" else batch.documents).values[:, WEIGHTS]


class SubwordMixture:
    """A bundle's models of one target language, on the subwords of a Hugging Face tokeniser."""

    def __init__(self, bundle: str | Path, language: str, tokenizer: Any, *, loaded: Bundle | None = None) -> None:
        """Load the models. `loaded` is used for the source side if it is the same bundle. Raises `BundleError`."""
        self.subwords = Subwords(tokenizer)
        despite_swaps(Path(bundle), lambda: self._load(Path(bundle), language, loaded))
        self.components: list[str] = [*self.models.domains, BACKGROUND]

    def _load(self, folder: Path, language: str, loaded: Bundle | None) -> None:
        entries = entries_for(folder, manifest := read_manifest(folder), self.subwords)
        if not (found := languages.closest(languages.canonical(language) or language, entries)):
            raise BundleError(
                f"{folder} has target models for {', '.join(entries)}, not {language}; run `mt-router build`"
            )
        self.models = SubwordModels.read(folder, manifest, entries[found])
        self.bundle = loaded if loaded and loaded.hash == manifest["hash"] else load_bundle(folder)
        if self.bundle.hash != manifest["hash"]:
            raise BundleError(f"{folder} changed while it was being loaded")

    def weigh(self, sentences: Sequence[str], source_lang: str | None, weighting: Weighting = "hybrid") -> Weights:
        """Weigh a document's sentences as the router does. Text in a language that has no profile is foreign."""
        if weighting not in get_args(Weighting):
            raise ValueError(f"weighting must be one of {', '.join(get_args(Weighting))}")
        if source_lang and not languages.canonical(source_lang):
            raise ValueError("source_lang must be a language tag, such as en")
        if isinstance(sentences, str):
            raise TypeError("sentences must be a list of strings")
        has_stand_ins = np.array([bool(STAND_IN.search(text)) for text in sentences], bool)
        weights = Weights(np.zeros((len(sentences), len(self.components))), np.zeros(len(sentences)), has_stand_ins)
        weights.values[:, -1] = 1
        if sentences and (profile := self.bundle.profile_for(languages.canonical(source_lang or ""))):
            masked = self.bundle.mask([STAND_IN.sub(as_one_word, text) for text in sentences], {})
            batch = ProfileScorer(profile, Routing()).score(analyse([masked], profile.tokeniser.rules), [masked])
            weights.familiarity[:] = batch.reading.fit.familiarity[0]
            if weighting != "background":
                names = [*profile.domains, BACKGROUND]
                own = _source_weights(batch, weighting)[:, : len(names)]
                weights.values[:] = on_target_side(own, names, self.components)
        return weights

    def has_seen(self, text: str) -> bool:
        """Tell whether the models were made from this target sentence, or from all of its n-grams."""
        (ids,) = self.subwords.encode(visible([text]))
        return self.models.has_seen(np.array(ids, np.int64) + FIRST_SUBWORD)
