"""The sample's domains with a made-up target language, held-out text and engines' translations."""

from helpers.shared_data import ROOT, lines_of, write_project
from mt_router import build, load_settings

SAMPLE = {name: lines_of(ROOT / f"profiles/{name}.train.en") for name in ("government", "manuals", "news")}


def mirrored(lines):
    """A made-up target language."""
    return [" ".join(word[::-1] for word in line.split()) for line in lines]


def write(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def build_bilingual(folder):
    """Each specialist translates its own domain perfectly. Otherwise engines drop the last three words."""
    config = write_project(
        folder, {name: {"en": lines[:120], "de": mirrored(lines[:120])} for name, lines in SAMPLE.items()}
    )
    build(load_settings(config))
    for name, lines in SAMPLE.items():
        write(folder / f"held/{name}.test.en", lines[118:])
        truth = lines_of(write(folder / f"held/{name}.test.de", mirrored(lines[118:])))
        for engine in (*SAMPLE, "general"):
            write(
                folder / f"engines/{engine}/{name}.test.de",
                truth if engine == name else [line.rsplit(" ", 3)[0] for line in truth],
            )
    return config
