"""The public corpora, read in place. MT_ROUTER_TEST_DATA names their folder; the default is ../shared."""

import os
from functools import cache
from itertools import groupby
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("MT_ROUTER_TEST_DATA") or ROOT.parent / "shared").resolve()
OPUS = ("it", "koran", "law", "medical", "subtitles", "ted")
FOUR = ("government", "manuals", "medical", "news")
SETS = {"en": ("opus-de-en", OPUS), "de": ("opus-de-en", OPUS), "ar": ("ar-en", FOUR), "zh": ("zh-en", FOUR)}
GENRES = ("en", "de", "ja", "th", "hi")


def corpus_path(folder, domain, split, language):
    return SHARED / "corpora" / folder / f"{domain}.{split}.{language}"


def lines_of(path):
    return Path(path).read_text(encoding="utf-8").removesuffix("\n").split("\n")


def corpus(folder, domain, split, language):
    return lines_of(corpus_path(folder, domain, split, language))


def write_project(folder, corpora, specialists=None, extra=""):
    """A router.toml for `corpora`: domain -> language -> a path or lines. Returns its path."""
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    text = ""
    for domain, languages in corpora.items():
        text += f"[domains.{domain}.corpora]\n"
        for language, source in languages.items():
            if not isinstance(source, Path):
                (folder / f"{domain}.{language}").write_text("\n".join(source) + "\n", encoding="utf-8")
                source = f"{domain}.{language}"
            text += f"{language} = ['{source}']\n"
    for domain in corpora if specialists is None else specialists:
        text += f'[engines.{domain}]\ntopic = "mt.{domain}"\ndomains = ["{domain}"]\n'
    config = folder / "router.toml"
    config.write_text(f'{text}[engines.general]\ntopic = "mt.general"\nfallback = true\n{extra}', encoding="utf-8")
    return config


def training_files(language):
    folder, domains = SETS[language]
    return {domain: {language: corpus_path(folder, domain, "train", language)} for domain in domains}


def unseen_test_lines(language):
    """Each domain's test lines, without those that occur in any training file."""
    folder, domains = SETS[language]
    seen = {line for domain in domains for line in corpus(folder, domain, "train", language)}
    return {d: [line for line in corpus(folder, d, "test", language) if line not in seen] for d in domains}


def genre_files(language):
    return sorted((SHARED / "genres" / language).glob(f"*.{language}"))


def documents_of(path):
    """The name of each line's document. A file without names is one document."""
    names = path.with_suffix(".docs")
    return lines_of(names) if names.exists() else [""] * len(lines_of(path))


def genre_split(language, held_out=False):
    """Each subject's first three quarters of every file, and the new lines of the rest.

    With `held_out`, the first three quarters are split again, and the rest is not read.
    """
    training, test = {}, {}
    for path in genre_files(language):
        lines, subject = lines_of(path), path.name.partition(".")[0]
        lines = lines[: len(lines) * 3 // 4] if held_out else lines
        training.setdefault(subject, []).extend(lines[: len(lines) * 3 // 4])
        test.setdefault(subject, []).extend(lines[len(lines) * 3 // 4 :])
    seen = {line for lines in training.values() for line in lines}
    return training, {subject: [line for line in lines if line not in seen] for subject, lines in test.items()}


@cache
def held_out_split(language):
    """Each domain's first four fifths of training lines, and those of the rest that are new."""
    folder, domains = SETS[language]
    training = {domain: corpus(folder, domain, "train", language) for domain in domains}
    kept = {domain: lines[: len(lines) * 4 // 5] for domain, lines in training.items()}
    seen = {line for lines in kept.values() for line in lines}
    return kept, {domain: [line for line in lines if line not in seen] for domain, lines in training.items()}


def runs_of(lines, length):
    return [lines[first : first + length] for first in range(0, len(lines) - length + 1, length)]


def runs_within(lines, documents, length):
    """The runs that stay inside one document."""
    grouped = groupby(zip(documents, lines, strict=True), key=lambda pair: pair[0])
    return [run for _, pairs in grouped for run in runs_of([line for _, line in pairs], length)]
