"""Translates sentences by beam search, in batches of like lengths, and never returns one that is cut off."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from transformers import LogitsProcessorList

from mt_router.config.connector import Connector
from mt_router.errors import ConfigError
from mt_router.messages import languages
from mt_router.messages.result import Error, Failure
from mt_router.text.detection import LETTER
from mt_router.text.subwords import ModelSource, markers_of
from mt_router.translation.connectors.protocol import Pair
from mt_router.translation.halving import halves
from mt_router.translation.seq2seq.alphabet import GAP, Alphabet
from mt_router.translation.seq2seq.languages import ModelLanguages
from mt_router.translation.seq2seq.loading import device_named, load_model

Processors = Callable[[list[int]], list[Any]]  # the logits processors for the sentences with these indexes

# These count subwords.
_LONGEST = 110  # Models are trained on sentences, and drop parts of longer text well before their stated limit.
_ON_A_CPU, _ON_A_GPU = 1600, 32_000  # in all the beams of a batch; on a CPU, more only wait for the longest
_GROWTH, _SPARE = 2.5, 24  # A translation that is longer than this allows has run on.
_JUDGED_FROM, _LEAST_SHARE = 24, 0.8  # A sentence of this length may have been cut off if its translation is so short.

_FULLER = 1.15  # It was, if its halves give so many times the characters.
_UNSPACED = ("Hans", "Hant", "Jpan")
_models = WeakValueDictionary[object, Any]()  # Engines and reloads share a model for as long as one uses it.


class _Answer(NamedTuple):
    text: str = ""  # empty if there is none
    may_be_cut_off: bool = True


class Decoder:
    """One model under one connector's settings. One thread at a time may translate."""

    def __init__(self, source: ModelSource, config: Connector) -> None:
        device = device_named(config.device, source.table)
        key = source.name, source.revision, device, config.precision
        self._model = _models[key] = _models.get(key) or load_model(source, device, config.precision)
        self.tokenizer, self._prefix, self._beams = source.tokenizer(), config.prefix or "", config.beams
        tasks = getattr(self._model.config, "task_specific_params", None) or {}
        prefixes = [
            task["prefix"] for name, task in tasks.items() if name.startswith("translation") and "prefix" in task
        ]
        if prefixes and config.prefix is None:
            raise ConfigError(
                f'{source.table}: this model expects a prefix, as in prefix = "{prefixes[0]}"; "" is for none'
            )
        self.languages = ModelLanguages(self.tokenizer, config)
        self.alphabet = Alphabet(source.tokenizer())
        self._positions = getattr(self._model.config, "max_position_embeddings", None) or 1 << 20
        self._longest = min(_LONGEST, min(self._positions, self.tokenizer.model_max_length) // 2)
        self._room = (_ON_A_CPU if device.type == "cpu" else _ON_A_GPU) // self._beams
        own = self._model.generation_config
        self._ends = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
        self._unknown = [*{self.tokenizer.unk_token_id} - {None, *self._ends}]
        self._markers = set(markers_of(self.tokenizer).values()).difference(self._unknown)
        self._options = {
            "num_beams": self._beams,
            "early_stopping": self._beams > 1,
            **dict.fromkeys(("do_sample", "renormalize_logits", "return_dict_in_generate"), False),
        }

    def _batches(self, lengths: dict[int, int]) -> Iterator[list[int]]:
        """Group the sentences that are not too long."""
        batch: list[int] = []
        for index in sorted((i for i, own in lengths.items() if own <= self._longest), key=lengths.__getitem__):
            if batch and (len(batch) + 1) * lengths[index] > self._room:
                yield batch
                batch = []
            batch.append(index)
        if batch:
            yield batch

    def _encode(self, texts: Sequence[str]) -> list[list[int]]:
        prefixed = [self._prefix + text for text in texts]
        return list(self.tokenizer(prefixed, split_special_tokens=True, verbose=False)["input_ids"]) if texts else []

    def _generate(self, inputs: list[list[int]], target: str, options: dict[str, Any]) -> Iterator[_Answer]:
        padded = self.tokenizer.pad({"input_ids": inputs}, return_tensors="pt").to(self._model.device)
        (bare,) = map(len, self._encode([""]))
        lengths = [len(ids) - bare for ids in inputs]
        limits = [min(int(_GROWTH * length) + _SPARE, self._positions - 1) for length in lengths]
        outputs = self._model.generate(**padded, **self._options, **options, max_new_tokens=max(limits)).tolist()
        for read, limit, (_, *written) in zip(lengths, limits, outputs, strict=True):
            end = next((at for at, one in enumerate(written) if one in self._ends), limit)
            has_ended = end < limit - 1  # Some models are made to end at the last step.
            subwords = [one for one in written[:end] if has_ended and one not in self._markers]
            text = self.tokenizer.decode(subwords).strip()
            text = self.alphabet.filled(text.replace(self.tokenizer.unk_token, GAP), target) if self._unknown else text
            yield _Answer(text, not text or (read >= _JUDGED_FROM and end < _LEAST_SHARE * read))

    def _whole(self, texts: Sequence[str], pair: Pair, processors: Processors) -> dict[int, _Answer]:
        """Translate each text that is not too long. One with a gap goes again, with the unknown token barred."""
        options: dict[str, Any] = self.languages.select(self.tokenizer, pair)
        inputs, answers = self._encode(texts), dict.fromkeys(range(len(texts)), _Answer())
        waiting, barred = list(answers), [*self._unknown, *(self._model.generation_config.suppress_tokens or ())]
        for restriction in {}, {"suppress_tokens": barred}:
            for batch in self._batches({index: len(inputs[index]) for index in waiting}):
                options |= {"logits_processor": LogitsProcessorList(processors(batch)), **restriction}
                found = self._generate([inputs[index] for index in batch], pair.target, options)
                answers.update(zip(batch, found, strict=True))
            waiting = [index for index in waiting if self._unknown and GAP in answers[index].text]
        return answers

    def _whole_or_halved(self, texts: Sequence[str], pair: Pair, processors: Processors) -> list[str]:
        """Translate each text whole, or else as its two halves, and so on. Where nothing works, the answer is empty."""
        answers = self._whole(texts, pair, processors)
        parts = {index: own for index, one in answers.items() if one.may_be_cut_off and (own := halves(texts[index]))}
        for index, text in self._joined(parts, pair, processors) if parts else ():
            if len(text) > _FULLER * len(answers[index].text):
                answers[index] = _Answer(text)
        return [answer.text for answer in answers.values()]

    def _joined(
        self, parts: dict[int, tuple[str, str]], pair: Pair, processors: Processors
    ) -> Iterator[tuple[int, str]]:
        """Yield the index and the translation of each text whose halves both have one."""
        worded = [(index, half) for index, own in parts.items() for half in own if LETTER.search(half)]
        texts, owners = [half for _, half in worded], [index for index, _ in worded]
        answers = self._whole_or_halved(texts, pair, lambda batch: processors([owners[at] for at in batch]))
        translated = dict(zip(worded, answers, strict=True))
        for index, own in parts.items():
            if all(both := [translated.get((index, half), half) for half in own]):
                yield index, ("" if languages.script(pair.target) in _UNSPACED else " ").join(both)

    def translate(self, texts: Sequence[str], pair: Pair, processors: Processors) -> list[str]:
        """Return a whole translation of each text. Raises `Failure`."""
        if not all(answers := self._whole_or_halved(texts, pair, processors)):
            raise Failure(Error.BAD_ANSWER, "its model runs on, or writes nothing, even for one word of a sentence")
        return answers
