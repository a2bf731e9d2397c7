"""Routes documents to the machine translation engine that suits them best. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mt_router.config.load import load_settings
    from mt_router.errors import RouterError
    from mt_router.messages.rejection import Rejection
    from mt_router.routing.router import Router
    from mt_router.text.api import split_sentences, tokenise
    from mt_router.training.build import build

__all__ = ["Rejection", "Router", "RouterError", "build", "load_settings", "split_sentences", "tokenise"]

# Imported on first use: `mt-router --help` and the engine client should not wait for Numba.
_MODULES = {
    "Rejection": "messages.rejection",
    "Router": "routing.router",
    "RouterError": "errors",
    "build": "training.build",
    "load_settings": "config.load",
    "split_sentences": "text.api",
    "tokenise": "text.api",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
