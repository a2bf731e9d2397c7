"""Reads router.toml and the environment, and words every mistake as one line."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from mt_router.config.rules import place_of
from mt_router.config.settings import Settings
from mt_router.errors import ConfigError

PREFIX = "MT_ROUTER_"


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}; name the file with -c, or run `mt-router init`") from None
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8, as TOML must be; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        remedy = 'put text in straight quotes ("…"), write each key and table once, and use / in paths'
        raise ConfigError(f"{path}: not valid TOML: {error}; {remedy}") from None


def _environment_value(text: str) -> Any:
    """Parse a variable as TOML if it is a list or a table. Anything else stays text, for the field to convert."""
    if text.lstrip().startswith(("[", "{")):
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            pass  # An IPv6 address or a password, perhaps.
    return text


def _apply_environment(values: dict[str, Any]) -> dict[tuple[str, ...], str]:
    """Overlay the MT_ROUTER_ variables; return the variable behind each key that one of them set."""
    sources = {}
    for variable in sorted(os.environ):
        names = variable.removeprefix(PREFIX).lower().split("__")
        # Kubernetes sets MT_ROUTER_PORT and the like for a service of our name.
        if not variable.startswith(PREFIX) or (len(names) == 1 and names[0] not in Settings.model_fields):
            continue
        table, keys = values, []
        for name in names:
            key = next((known for known in table if known.lower().replace("-", "_") == name), name)
            keys.append(key)
            if len(keys) == len(names):
                table[key] = _environment_value(os.environ[variable])
                break
            if not isinstance(table.get(key), dict):
                table[key] = {}
                sources[tuple(keys)] = variable
            table = table[key]
        sources[tuple(keys)] = variable
    return sources


def section_in(annotation: Any) -> type[BaseModel] | None:
    """Find the section that a field holds: alone, optionally, or in a table of names."""
    for candidate in (annotation, *get_args(annotation)):
        if isinstance(candidate, type) and issubclass(candidate, BaseModel):
            return candidate
    return None


def _keys_beside(location: tuple[str, ...]) -> list[str]:
    section: type[BaseModel] = Settings
    for part in location[:-1]:
        if part in section.model_fields:
            section = section_in(section.model_fields[part].annotation) or section
    return list(section.model_fields)


def _describe(error: ErrorDetails, location: tuple[str, ...]) -> str:
    """Word a validation error. It never quotes the value, which may be a secret."""
    if error["type"] == "extra_forbidden":
        known = _keys_beside(location)
        known = [f"{key}.KEY" if key == "metadata" else key for key in known]
        close = difflib.get_close_matches(location[-1].lower(), known, 1)
        return f"unknown key; did you mean '{close[0]}'?" if close else f"unknown key; use one of {', '.join(known)}"
    if error["type"] == "missing":
        return "this key is required; add it"
    if location == ("rules",) and error["type"] == "list_type":
        return "begin each rule with [[rules]], in double brackets"
    if location[:1] == ("rules",) and error["type"] == "model_type":
        return 'should be a table, as in [[rules]] with when = { tenant = "acme" }'
    if error["type"] in ("model_type", "dict_type"):
        return f"should be a table; write it as [{'.'.join(location)}]"
    if error["type"] == "string_pattern_mismatch":
        return "write host:port, with commas between brokers and no scheme"
    return error["msg"].removeprefix("Value error, ").replace("Input should", "should")


def _place(location: tuple[str, ...]) -> str:
    """Name a key. A rule has no name, so it goes by its number."""
    if location[:1] != ("rules",) or len(location) < 2:
        return ".".join(location)
    key = ".".join(part for part in location[2:] if not part.isdecimal())
    return f"{place_of([int(location[1]) + 1])}: {key}".removesuffix(": ")


def parse_settings(values: dict[str, Any], folder: Path, origin: str = "settings") -> Settings:
    """Validate values that are shaped like router.toml, without the environment."""
    return _validate(values, folder, origin, {})


def _validate(values: dict[str, Any], folder: Path, origin: str, sources: dict[tuple[str, ...], str]) -> Settings:
    try:
        return Settings.model_validate(values, context={"folder": folder})
    except ValidationError as failure:
        # A misspelt key also shows up as a missing one; the misspelling is the cause.
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")
        location = tuple(str(part) for part in error["loc"] if part != "[key]")
        parts = (sources.get(location, origin), _place(location), _describe(error, location))
        raise ConfigError(" ".join(": ".join(filter(None, parts)).splitlines())) from None


def load_settings(path: str | Path) -> Settings:
    """Read a router.toml, with the `MT_ROUTER_` variables laid over it. Raises `ConfigError`."""
    values = _read_toml(Path(path))
    return _validate(values, Path(path).absolute().parent, str(path), _apply_environment(values))


def load_candidate(settings: Settings, candidate: Path) -> Settings:
    """Return the settings under which to try a candidate, which is another router.toml or a bundle's folder."""
    is_config = candidate.is_file() or candidate.suffix == ".toml"
    return load_settings(candidate) if is_config else settings.model_copy(update={"bundle": candidate})
