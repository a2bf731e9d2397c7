"""Compiles or loads the kernels, so that the first document does not wait for it."""

import orjson

from mt_router.routing.router import Router


def warm_up(router: Router) -> None:
    """Route one short document in each of the bundle's languages."""
    for language in router.bundle.profiles:
        list(router.decide([orjson.dumps({"id": 0, "text": "Warm up. Then work.", "source_lang": language})]))
