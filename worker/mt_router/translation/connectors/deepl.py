"""The connector for DeepL's API, version 2."""

from collections.abc import Sequence

from mt_router.messages import languages
from mt_router.messages.result import Error
from mt_router.translation.connectors.http import HttpConnector
from mt_router.translation.connectors.protocol import Pair, Setup

_MOST_TEXTS = 50
# For each language, the varieties that DeepL writes, with the ranges that they serve. The first match counts.
_VARIETIES = {
    "en": {"en-GB": "EN-GB", "en-001": "EN-GB", "en": "EN-US"},
    "pt": {"pt-PT": "PT-PT", "pt-AO": "PT-PT", "pt-MZ": "PT-PT", "pt": "PT-BR"},
    "zh": {"zh-Hant": "ZH-HANT", "zh": "ZH-HANS"},
    "es": {"es-419": "ES-419"},
    "fr": {"fr-CA": "FR-CA"},
    "de": {"de-CH": "DE-CH"},
}


def source_code(tag: str) -> str:
    """Return DeepL's code for a source language, which has no variety."""
    return {"fil": "tl"}.get(language := languages.primary(tag), language).upper()


def target_code(tag: str) -> str:
    """Return DeepL's code for a target language."""
    varieties = _VARIETIES.get(languages.primary(tag), {})
    return next((code for served, code in varieties.items() if languages.covers(served, tag)), source_code(tag))


class DeepL(HttpConnector):
    """Posts to `/v2/translate`."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.most_texts = min(self.config.batch_size, _MOST_TEXTS)

    def endpoint(self) -> str:
        own = "https://api-free.deepl.com" if (self.key or "").endswith(":fx") else "https://api.deepl.com"
        return f"{(self.config.url or own).removesuffix('/translate').removesuffix('/v2')}/v2/translate"

    def diagnose(self, status: int, body: str) -> Error | None:
        return Error.LANGUAGE_REFUSED if status == 400 and ("source_lang" in body or "target_lang" in body) else None

    async def translate(self, texts: list[str], pair: Pair) -> Sequence[object]:
        fields = {**self.config.options, "text": texts, "target_lang": target_code(pair.target)}
        if pair.source:
            fields["source_lang"] = source_code(pair.source)
        return [one["text"] for one in (await self.post(fields, "DeepL-Auth-Key"))["translations"]]
