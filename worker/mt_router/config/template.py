"""Writes a commented router.toml for a set of domains."""

import json
import re
from collections.abc import Mapping, Sequence

_OUR_TOPICS = ("documents", "dead-letters", "translations")
_REACH = 'reach = "narrow"  # for text like its corpora; write "broad" if the engine is good for the whole subject'


def _quoted(value: str | Sequence[str]) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")  # JSON's strings are TOML's, but for DEL.


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _quoted(name)


def router_toml(corpora: Mapping[str, Mapping[str, Sequence[str]]]) -> str:
    """Return a router.toml with an engine for each domain, and a fallback. `corpora` is domain -> language -> files."""
    lines = ["# Paths are relative to this file. Next step: mt-router build -c router.toml", 'bundle = "bundle"', ""]
    lines.append("# Each domain's text, by language: files, folders or globs.")
    for domain, languages in corpora.items():
        lines.append(f"[domains.{_key(domain)}.corpora]")
        lines += [f"{_key(language)} = {_quoted(list(files))}" for language, files in languages.items()]
        lines.append("")
    lines.append("# One engine per domain is a guess: list the engines that you have. Any of them can be limited")
    lines.append('# to languages, as in source_langs = ["en"] and target_langs = ["de", "pt-BR"].')
    for number, domain in enumerate(corpora):
        if domain != "general":
            topic = domain if domain.isascii() and domain not in _OUR_TOPICS else f"engine-{number}"
            lines += [f"[engines.{_key(domain)}]", f'topic = "mt.{topic}"', f"domains = {_quoted([domain])}"]
            lines += [_REACH, ""]
    lines += ["# Takes whatever no specialist should.", "[engines.general]", 'topic = "mt.general"', "fallback = true"]
    lines += ['domains = ["general"]'] if "general" in corpora else []
    lines.append("# To get translations back, give each engine a connector, as here:")
    lines.append('# connector = { kind = "libretranslate", url = "http://127.0.0.1:5000" }')
    lines += ["", "# To route by measured gain, take the # off these lines, run `mt-router trial`, and build again."]
    lines += ["# [learning]", '# outcomes = ["outcomes/*.jsonl"]']
    return "\n".join([*lines, "", "[kafka]", 'bootstrap_servers = "localhost:9092"', ""])
