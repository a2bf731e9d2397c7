"""The other families of translation models: their real classes, with random weights and a small vocabulary."""

import asyncio
import json

import pytest
import sentencepiece
import torch
import transformers

from helpers.bilingual import SAMPLE
from helpers.models import tiny_project
from mt_router import build, load_settings
from mt_router.messages.result import Error, Failure
from mt_router.model.markers import BEGIN
from mt_router.text.subwords import markers_of
from mt_router.translation.connectors import connect
from mt_router.translation.connectors.protocol import Pair

SIZES = {f"{side}_{name}": 2 for side in ("encoder", "decoder") for name in ("layers", "attention_heads", "ffn_dim")}
MARKERS = ["<s>", "<pad>", "</s>", "<unk>"]


def tokenizer_of(family, folder):
    lines, pieces, words = SAMPLE["manuals"], str(folder / "own.model"), str(folder / "own.json")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_prefix=folder / "own", vocab_size=200, minloglevel=2, num_threads=1
    )
    tokens = MARKERS + sentencepiece.SentencePieceProcessor(pieces).id_to_piece(list(range(3, 200)))
    (folder / "own.json").write_text(json.dumps(vocabulary := {token: at for at, token in enumerate(tokens)}))
    return {
        "Marian": lambda: transformers.MarianTokenizer(pieces, pieces, words, source_lang="en", target_lang="de"),
        "M2M100": lambda: transformers.M2M100Tokenizer(words, pieces),
        "Nllb": lambda: transformers.NllbTokenizer(vocabulary),
        "MBart": lambda: transformers.MBart50Tokenizer([(token, -1.0) for token in tokens]),
    }[family]()


@pytest.mark.filterwarnings("ignore:Recommended")
@pytest.mark.parametrize(
    ("family", "source", "target"),
    [
        ("Marian", None, None),
        ("M2M100", "__en__", "__de__"),
        ("Nllb", "eng_Latn", "deu_Latn"),
        ("MBart", "en_XX", "de_DE"),
    ],
)
def test_a_family_is_told_its_languages_and_takes_the_mixture(tmp_path, monkeypatch, family, source, target):
    settings, folder = load_settings(tiny_project(tmp_path, model="family", foreign_strength=0.2)), tmp_path / "family"
    (tokenizer := tokenizer_of(family, tmp_path)).save_pretrained(folder)
    kind = {"Nllb": "M2M100"}.get(family, family)
    ids = {"pad_token_id": 1, "eos_token_id": 2, "decoder_start_token_id": 1 if family == "Marian" else 2}
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=500, d_model=8, max_position_embeddings=64, **SIZES, **ids
    )
    (model := transformers.AutoModelForSeq2SeqLM.from_config(config)).save_pretrained(folder)
    build(settings)
    connector, generate, seen = connect(settings, "general"), type(model).generate, []

    def watched(own, **options):
        written = generate(own, **options)[0].tolist()
        seen.append((options["input_ids"][0].tolist(), written, options["logits_processor"][-1]))
        start = options["input_ids"].new_tensor([written[: 2 if target else 1]] * len(options["input_ids"]))
        return torch.hstack([start, options["input_ids"]])

    monkeypatch.setattr(type(model), "generate", watched)
    text = "Close the valve and open the cover of the pump, then tighten the screws of the filter and wait."
    assert asyncio.run(connector.translate([text], Pair("en-GB", "de"))) == [text]
    read, written, processor = seen[0]
    assert len(read) <= 32 < len(tokenizer(text)["input_ids"])  # half of the model's positions
    assert processor._past[written[0]] == BEGIN
    if target:
        assert [read[0], written[1]] == [markers_of(tokenizer)[source], markers_of(tokenizer)[target]]
        assert processor._past[written[1]] == BEGIN
    refusals = {Pair("en", "tlh"): Error.LANGUAGE_REFUSED, Pair("tlh", "de"): Error.LANGUAGE_REFUSED}
    for pair, error in (refusals | ({Pair(None, "de"): Error.LANGUAGE_NEEDED} if target else {})).items():
        with pytest.raises(Failure) as caught:
            asyncio.run(connector.translate(["Good."], pair))
        assert caught.value.error is error
