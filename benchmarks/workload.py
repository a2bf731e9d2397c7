"""The speed workload: six opus-de-en domains in English, and documents of each kind and length."""

import gc
import html
import os
import random
import re
import time
from functools import cache

from harness import built

import orjson

from helpers.shared_data import OPUS, SHARED, corpus, genre_files, lines_of, training_files
from mt_router.cli.routing import GC_THRESHOLD, write_decisions
from mt_router.routing.json_lines import BLOCK, split_lines

TOKEN = re.compile(r"\w+|[^\w\s]")
LANGUAGES = {"source_lang": "en", "target_lang": "de"}


@cache
def project():
    return built(training_files("en"))


def training():
    return {domain: corpus("opus-de-en", domain, "train", "en") for domain in OPUS}


def cut_domains(parts, lines=None):
    """Each domain dealt into so many, of at most so many lines."""
    return {f"{d}{part}": {"en": own[part::parts][:lines]} for d, own in training().items() for part in range(parts)}


@cache
def documents(count, lines=20):
    """Lists of lines, no two alike. The router caches nothing by text."""
    chance, test = random.Random(0), [corpus("opus-de-en", domain, "test", "en") for domain in OPUS]
    return [chance.sample(test[number % len(test)], lines) for number in range(count)]


@cache
def other_documents(count, lines=20):
    """Runs of lines from every English file of `genres/` and `traffic/` in turn."""
    files = [lines_of(path) for path in (*genre_files("en"), *sorted((SHARED / "traffic").glob("*.en")))]
    chance, files = random.Random(0), [own for own in files if len(own) > lines]
    starts = ((own := files[number % len(files)], chance.randrange(len(own) - lines)) for number in range(count))
    return [own[first : first + lines] for own, first in starts]


def _marked_up(lines, link, strong, heading, paragraph):
    """A heading, and then paragraphs of four lines, each with a link and a word in bold."""
    marked = []
    for number, line in enumerate(lines):
        first, _, rest = line.partition(" ")
        marked.append(f"{({0: link, 2: strong}.get(number % 4, '{}')).format(first)} {rest}")
    paragraphs = [" ".join(marked[first : first + 4]) for first in range(len(lines) > 1, len(lines), 4)]
    return "".join([*map(heading.format, marked[: len(lines) > 1]), *map(paragraph.format, paragraphs)])


def as_html(lines):
    escaped = [html.escape(line, quote=False) for line in lines]
    return _marked_up(escaped, '<a href="/help/page">{}</a>', "<b>{}</b>", "<h1>{}</h1>\n", '<p class="body">{}</p>\n')


def as_markdown(lines):
    escaped = [re.sub(r"([\\`*_<\[\]])", r"\\\1", line) for line in lines]
    return _marked_up(escaped, "[{}](/help/page)", "**{}**", "# {}\n\n", "{}\n\n")


KINDS = {
    "Familiar text": (documents, lambda lines: {**LANGUAGES, "text": " ".join(lines)}),
    "Segments": (documents, lambda lines: {**LANGUAGES, "segments": lines}),
    "Other sources": (other_documents, lambda lines: {**LANGUAGES, "text": " ".join(lines)}),
    "HTML": (documents, lambda lines: {**LANGUAGES, "format": "html", "text": as_html(lines)}),
    "Markdown": (documents, lambda lines: {**LANGUAGES, "format": "markdown", "text": as_markdown(lines)}),
    "No `source_lang`": (documents, lambda lines: {"target_lang": "de", "text": " ".join(lines)}),
}


def records(count, lines=20, kind="Familiar text"):
    source, fields = KINDS[kind]
    return [orjson.dumps({"id": number, **fields(one)}) for number, one in enumerate(source(count, lines))]


def cpu_seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def route_job(router, values):
    """What `mt-router route` does once it has started: JSON Lines in, decisions out."""
    data = b"\n".join(values)
    blocks = [data[first : first + BLOCK] for first in range(0, len(data), BLOCK)]

    def job():
        usual = gc.get_threshold()
        gc.set_threshold(GC_THRESHOLD)
        with open(os.devnull, "wb") as out:
            assert write_decisions(router, split_lines(blocks, router.settings.limits.max_bytes), out, {}) == 0
        gc.set_threshold(*usual)

    job()  # Compiles, and warms the caches.
    return job
