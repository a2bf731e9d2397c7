"""Coverage-guided fuzzing: every input must end in a result or a named error.

uv run --group fuzz python benchmarks/fuzz.py documents|tokeniser|corpora -max_total_time=180
"""

import json
import sys

from harness import router_for, scratch

import atheris

import mt_router.text.batch  # Numba cannot compile instrumented functions, so the kernels come first.
import mt_router.text.detection
import mt_router.text.markup.suspects

with atheris.instrument_imports(include=["mt_router"]):
    import mt_router.corpora.reading
    import mt_router.routing.decoding

from helpers.memories import FILES
from helpers.shared_data import ROOT
from mt_router import Rejection, RouterError, split_sentences, tokenise
from mt_router.messages.document import Format
from mt_router.text.markup.masking import mask

FOLDER, NAMES = scratch(), [*FILES, "a.txt", "a.txt.gz"]


def documents(data):
    answer = next(router.decide([data]))
    assert isinstance(answer, Rejection) or json.loads(answer[0].payload, parse_constant=sys.exit)["engine"]


def tokeniser(data):
    text = data.decode(errors="replace")
    for is_html in (False, True):
        assert "".join(split_sentences(text, is_html)) == text
        assert len(mask([text], {0: Format.MARKDOWN})[0]) == len(text)
        assert all(token.split() == [token] for token in tokenise(text, is_html))


def corpora(data):
    path = FOLDER / NAMES[sum(data[:1]) % len(NAMES)]
    path.write_bytes(data[1:])
    try:
        tokenise(" ".join(mt_router.corpora.reading.read_texts([path], "en", mt_router.corpora.reading.Tally())))
    except RouterError as error:
        assert path.name in str(error)  # noqa: PT017


if __name__ == "__main__":
    router = router_for({name: {"en": ROOT / f"profiles/{name}.train.en"} for name in ("manuals", "news")})
    samples = (ROOT / "profiles/documents.jsonl").read_bytes().splitlines()
    seeds = {
        "documents": samples,
        "tokeniser": [*samples, "وللمدرسة كتابهم. “请关门。”Cafe\u0301 &amp; <b>%1$s</b>\r\nam 3. Mai".encode()],
        "corpora": [bytes([number]) + content.encode() for number, content in enumerate(FILES.values())],
    }
    target, pool = sys.argv.pop(1), scratch()
    for number, seed in enumerate(seeds[target]):
        (pool / str(number)).write_bytes(seed)
    atheris.Setup([*sys.argv, str(pool), "-timeout=120", f"-artifact_prefix={target}-"], globals()[target])
    atheris.Fuzz()
