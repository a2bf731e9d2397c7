"""Translates in this process: content through a function, or documents through connectors."""

import asyncio
import json

from helpers.routing import with_settings
from mt_router.messages.document import Format
from mt_router.runtime.metrics import Metrics
from mt_router.translation.answers import one_line
from mt_router.translation.content import translate_content
from mt_router.translation.translator import Translator


def through(engine, content, text_format="text", sent=None, language="en"):
    """The content as `engine` translates each sentence. They are added to `sent`."""

    async def send(texts):
        (sent if sent is not None else []).extend(texts)
        return [one_line(engine(text)) for text in texts]

    return asyncio.run(translate_content(content, Format(text_format), language, send))


def sent_for(content, text_format="text"):
    through(str, content, text_format, sent := [])
    return sent


def translated(router, engines, documents, patience_s=5, metrics=None, **sections):
    """The results of the documents, all sent at once. `engines` may also be the connector of a lone fallback."""
    engines = {"general": {"fallback": True, "connector": engines}} if "kind" in engines else engines
    router = with_settings(router, engines, **sections)
    records = [json.dumps({"target_lang": "de"} | one).encode() for one in documents]

    async def run():
        translator = Translator(router, metrics or Metrics(), patience_s)
        try:
            return await asyncio.gather(*map(translator.results, records, router.decide(records), strict=True))
        finally:
            await translator.close()

    return [result for results in asyncio.run(run()) for result in results]


def outcomes(results):
    return [result.get("error") or result["translation"] for result in results]
