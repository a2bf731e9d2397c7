"""Compiles or loads the kernels, so that the first document does not wait for it."""

import orjson

from mt_router.routing.router import Router
from mt_router.text import detection


def warm_up(router: Router) -> None:
    """Route one short document in each of the bundle's languages, and detect one language."""
    detection.are_not_in(["Warm up before the work."], "en")
    for language in router.bundle.profiles | router.bundle.gains:
        targets = list(router.bundle.gains_from(language))[:1] or None
        document = {"id": 0, "text": "Warm up. Then work.", "source_lang": language, "target_lang": targets}
        list(router.decide([orjson.dumps(document)]))
