"""The connector for Apertium's APy server."""

from collections.abc import Sequence

from mt_router.messages import languages
from mt_router.messages.result import Error, Failure
from mt_router.translation.connectors.http import HttpConnector
from mt_router.translation.connectors.protocol import Pair


class Apertium(HttpConnector):
    """Posts a form to `/translate`. It sends one sentence at a time, since Apertium moves words across blank lines."""

    def diagnose(self, status: int, body: str) -> Error | None:
        return Error.LANGUAGE_REFUSED if status == 400 and "pair" in body else None

    async def translate(self, texts: list[str], pair: Pair) -> Sequence[object]:
        if pair.source is None:
            raise Failure(Error.LANGUAGE_NEEDED, "it detects no language; add source_lang")
        langpair = f"{languages.three_letter_code(pair.source)}|{languages.three_letter_code(pair.target)}"
        # By default it reads HTML, and leaves whatever stands between `<` and `>`.
        fields = {"q": texts[0], "langpair": langpair, "markUnknown": "no", "format": "txt"}
        answer = await self.post(fields | {"key": self.key} if self.key else fields, as_form=True)
        return [answer["responseData"]["translatedText"]]
