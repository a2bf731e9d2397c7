"""The connector for LibreTranslate, and for servers that copy its API."""

from collections.abc import Sequence

from mt_router.messages import languages
from mt_router.messages.result import Error
from mt_router.translation.connectors.http import HttpConnector
from mt_router.translation.connectors.protocol import Pair, Setup


def code_of(tag: str) -> str:
    """Return LibreTranslate's code for a tag. It refuses all regions but Brazil."""
    language = languages.primary(tag)
    if language == "zh":
        return f"zh-{'Hant' if languages.script(tag) == 'Hant' else 'Hans'}"
    return "pt-BR" if languages.covers("pt-BR", tag) else {"fil": "tl"}.get(language, language)


class LibreTranslate(HttpConnector):
    """Posts to `/translate`."""

    counts_texts_as_requests = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.most_texts = self.config.batch_size

    def diagnose(self, status: int, body: str) -> Error | None:
        if status == 403 and "violations" in body:  # the ban that follows repeated 429s
            return Error.ENGINE_BUSY
        if status == 400 and "api key" in body:
            return Error.KEY_REFUSED
        if status == 400 and ("is not supported" in body or "is not available as" in body):
            return Error.LANGUAGE_REFUSED
        return None

    async def translate(self, texts: list[str], pair: Pair) -> Sequence[object]:
        source = code_of(pair.source) if pair.source else "auto"
        fields = {"q": texts, "source": source, "target": code_of(pair.target), "format": "text"}
        answer = await self.post(fields | {"api_key": self.key} if self.key else fields)
        return answer["translatedText"]  # type: ignore[no-any-return]
