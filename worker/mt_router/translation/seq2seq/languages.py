"""Tells a model which languages to read and write, or refuses those that it cannot."""

import re
from typing import Any

from mt_router.config.connector import Connector
from mt_router.messages import languages
from mt_router.messages.result import Error, Failure
from mt_router.text.subwords import markers_of
from mt_router.translation.connectors.protocol import Pair

_MARKER = re.compile(r"__([a-z]{2,3})__|([a-z]{3}_[A-Z][a-z]{3})|([a-z]{2})_[A-Z]{2}")  # M2M-100, NLLB and mBART-50


def _stated(tokenizer: Any, side: str) -> str | None:
    """Return the language that an OPUS-MT tokeniser names, unless it names a family of them."""
    tag = languages.canonical(getattr(tokenizer, side, None) or "")
    return tag if tag and languages.is_common(tag) else None


class ModelLanguages:
    """What a model's tokeniser and its prefix say about its languages."""

    def __init__(self, tokenizer: Any, config: Connector) -> None:
        source, target = config.prefix_languages
        self.source = source or _stated(tokenizer, "source_lang")
        self.target = target or _stated(tokenizer, "target_lang")
        self._ids = markers_of(tokenizer) if hasattr(tokenizer, "src_lang") else {}
        found = map(_MARKER.fullmatch, self._ids)
        self._markers = {languages.canonical(one[one.lastindex or 0]) or "": one[0] for one in found if one}

    def _marker(self, tag: str) -> str:
        if not (own := languages.closest(tag, self._markers)):
            raise Failure(Error.LANGUAGE_REFUSED, f"its model does not know {tag}")
        return self._markers[own]

    def select(self, tokenizer: Any, pair: Pair) -> dict[str, int]:
        """Set the tokeniser to the pair's source, and return what `generate` needs for its target. Raises `Failure`."""
        for verb, own, tag in (("reads", self.source, pair.source), ("writes", self.target, pair.target)):
            if own and tag and not languages.closest(tag, [own]):
                raise Failure(Error.LANGUAGE_REFUSED, f"its model {verb} {own}, and not {tag}")
        if not self._markers:
            return {}
        if pair.source is None:
            raise Failure(Error.LANGUAGE_NEEDED, "its model detects no language; add source_lang")
        tokenizer.src_lang = self._marker(pair.source).strip("_")
        return {"forced_bos_token_id": self._ids[self._marker(pair.target)]}
