"""Compiles or loads the kernels, so that the first document does not wait for it."""

import orjson

from mt_router.routing.router import Router


def warm_up(router: Router) -> None:
    """Route one short document in each of the bundle's languages."""
    for language in router.bundle.profiles | router.bundle.gains:
        targets = list(router.bundle.gains_from(language))[:1] or None
        document = {"id": 0, "text": "Warm up. Then work.", "source_lang": language, "target_lang": targets}
        list(router.decide([orjson.dumps(document)]))
