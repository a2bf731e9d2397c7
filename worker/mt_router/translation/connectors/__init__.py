"""One connector for each kind of engine. Batching, retries and markup are not their concern."""

from pkgutil import resolve_name

from mt_router.config.settings import Settings
from mt_router.model.bundle import Bundle
from mt_router.runtime import footprint
from mt_router.translation.connectors.protocol import Connector, Setup

_CLASSES = {
    "apertium": "Apertium",
    "deepl": "DeepL",
    "libretranslate": "LibreTranslate",
    "openai": "OpenAI",
    "python": "Python",
    "transformers": "Transformers",
}


def connect(settings: Settings, name: str, bundle: Bundle | None = None) -> Connector:
    """Make the connector of an engine that has one. Raises `ConfigError` for a missing key or the like."""
    if (config := settings.engines[name].connector) is None:
        raise KeyError(name)
    if config.is_in_process:
        footprint.allow_all_imports()
    kind: type[Connector] = resolve_name(f"{__name__}.{config.kind}:{_CLASSES[config.kind]}")
    return kind(Setup(config, f"engines.{name}.connector", settings, settings.engines[name], bundle))
