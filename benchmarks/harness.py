"""What the benchmarks share. Import it first: it makes the helpers in tests/ importable."""

import os
import sys
import tempfile
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

import mt_router
from helpers.shared_data import write_project

_scratch = tempfile.TemporaryDirectory(prefix="mt-router-benchmark-")


def scratch():
    return Path(tempfile.mkdtemp(dir=_scratch.name))


def built(corpora, specialists=None, extra=""):
    """The path of a router.toml whose bundle is built."""
    config = write_project(scratch(), corpora, specialists, extra)
    mt_router.build(mt_router.load_settings(config))
    return config


def router_for(corpora, specialists=None, extra=""):
    return mt_router.Router.from_config(built(corpora, specialists, extra))


def decide(router, documents, language):
    return list(router.route_many({"id": 0, "source_lang": language, "segments": lines} for lines in documents))


def table(title, header, rows):
    """Markdown, as the docs have it."""
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def chosen_names(known):
    """The names on the command line, or all."""
    names = [name for name in sys.argv[1:] if not name.startswith("-")]
    if unknown := set(names) - set(known):
        sys.exit(f"no section {min(unknown)}; choose from {', '.join(known)}")
    return names or list(known)


def run_sections(sections):
    """Run the sections named on the command line, or all."""
    by_name = {section.__name__: section for section in sections}
    for name in chosen_names(by_name):
        by_name[name]()
