"""Models for the `transformers` connector: the real t5-small, and tiny ones with random weights."""

from functools import cache

from helpers.bilingual import SAMPLE, mirrored
from helpers.engines import inline_table
from helpers.needs import missing
from helpers.shared_data import write_project

T5 = {"kind": "transformers", "model": "google-t5/t5-small", "prefix": "translate English to German: "}
TINY = {"d_model": 8, "d_ff": 8, "d_kv": 4, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": 0}


@cache
def t5_tokenizer():
    """It also fetches the weights, so that a machine without the hub skips here."""
    from transformers import AutoTokenizer
    from transformers.utils import cached_file

    try:
        cached_file(T5["model"], "model.safetensors")
        return AutoTokenizer.from_pretrained(T5["model"])
    except OSError as error:
        missing(f"{T5['model']} cannot be downloaded: {error}")


def tiny_tokenizer(size=600):
    """It knows the sample's text in both its languages, and the stand-ins."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
    from transformers import PreTrainedTokenizerFast

    lines = [line for own in SAMPLE.values() for line in own]
    own = Tokenizer(models.BPE(unk_token="<unk>"))
    own.pre_tokenizer, own.decoder = pre_tokenizers.Metaspace(), decoders.Metaspace()
    trainer = trainers.BpeTrainer(vocab_size=size, special_tokens=["<pad>", "</s>", "<unk>"], show_progress=False)
    own.train_from_iterator([*lines, *mirrored(lines), "[0123456789]"], trainer)
    own.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    return PreTrainedTokenizerFast(tokenizer_object=own, pad_token="<pad>", eos_token="</s>", unk_token="<unk>")


def save_tiny_model(folder, size=600, **options):
    from transformers import T5Config, T5ForConditionalGeneration

    tiny_tokenizer(size).save_pretrained(folder)
    T5ForConditionalGeneration(T5Config(vocab_size=size + 8, **TINY)).save_pretrained(folder, **options)
    return folder


def project_with(folder, corpora, connector, engine=""):
    """A router.toml whose only engine, `general`, has this connector."""
    return write_project(folder, corpora, (), f"{engine}\nconnector = {inline_table(connector)}\n")


def tiny_project(folder, engine='target_langs = "de"', **connector):
    """Of its three domains, news has no target text."""
    corpora = {name: {"en": lines[:120], "de": mirrored(lines[:120])} for name, lines in SAMPLE.items()}
    del corpora["news"]["de"]
    save_tiny_model(folder / "model")
    connector = {"kind": "transformers", "model": "model", "mixture": "hybrid"} | connector
    return project_with(folder, corpora, connector, engine)


def script_generate(monkeypatch, answer):
    """Have every T5 write `answer(ids, options)` for each input's ids. Returns the list of the calls' options."""
    import torch
    from transformers import T5ForConditionalGeneration

    calls = []

    def generate(_model, input_ids, attention_mask, **options):
        calls.append(
            options | {"inputs": [ids[mask == 1].tolist() for ids, mask in zip(input_ids, attention_mask, strict=True)]}
        )
        rows = [torch.tensor([0, *answer(ids, options)[: options["max_new_tokens"]]]) for ids in calls[-1]["inputs"]]
        return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True)

    monkeypatch.setattr(T5ForConditionalGeneration, "generate", generate)
    return calls
