"""The connector for a Hugging Face sequence-to-sequence model in this process."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from threading import Event
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from mt_router.errors import BundleError
from mt_router.messages import languages
from mt_router.messages.result import Error, Failure
from mt_router.model.bundle import despite_swaps
from mt_router.model.manifest import read_manifest
from mt_router.runtime import logs
from mt_router.text.subwords import ModelSource, Subwords
from mt_router.translation.connectors.protocol import Connector, Job, Losses, Pair, Setup
from mt_router.translation.logits import MixtureLogitsProcessor
from mt_router.translation.mixing import SubwordMixture, Weights, entries_for


def _mixtures(setup: Setup, tokenizer: Any) -> dict[str, SubwordMixture]:
    """Load the target models of each language that the engine may write."""
    folder, loaded, mixtures = setup.settings.bundle, setup.bundle, {}
    available, targets = entries_for(folder, read_manifest(folder), Subwords(tokenizer)), setup.engine.target_langs
    for language in (setup.engine.targets_among(available) if targets else available) or targets or ():
        mixtures[language] = SubwordMixture(folder, language, tokenizer, loaded=loaded)
        loaded = mixtures[language].bundle
    return mixtures


def _unless_stopped(stopped: Event, _written: Any, scores: Any) -> Any:
    if stopped.is_set():
        raise CancelledError
    return scores


class Transformers(Connector):
    """Decodes in a thread of its own, with the mixture if it is set."""

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.most_texts, self._table = self.config.batch_size, setup.table
        source = ModelSource.of(self.config, setup.settings.folder, setup.table)
        with source.loading():
            from mt_router.translation.seq2seq.decoder import Decoder

            self._decoder = Decoder(source, self.config)
        self.losses = Losses(self._decoder.alphabet.lacks, later_sentences=True)
        self.mixtures = dict[str, SubwordMixture]()
        if self.config.has_mixture:
            self.bundle_hash = setup.bundle.hash if setup.bundle else None
            try:
                self.mixtures = despite_swaps(setup.settings.bundle, partial(_mixtures, setup, self._decoder.tokenizer))
            except BundleError as error:
                raise BundleError(f"{setup.table}.mixture: {error}") from None
        self._weighed = WeakKeyDictionary[Job, tuple[dict[str, int], Weights]]()
        self._thread = ThreadPoolExecutor(1)

    def mixture_for(self, target: str) -> SubwordMixture | None:
        """Return the target models of a language, if there are any."""
        return self.mixtures.get(languages.closest(target, self.mixtures) or "")

    def _weights(self, mixture: SubwordMixture, job: Job, text: str) -> Weights:
        """Return one text's weights. A document is weighed whole and once, however its sentences are batched."""
        if job not in self._weighed:
            rows = {own: row for row, own in enumerate(dict.fromkeys([*job.earlier, *job.texts]))}
            assert self.config.mixture != "off"
            source = job.pair.source or self._decoder.languages.source
            self._weighed[job] = rows, mixture.weigh(list(rows), source, self.config.mixture)
        rows, weights = self._weighed[job]
        return weights.take([rows[text]])

    def _decode(self, jobs: Sequence[Job], texts: list[str], pair: Pair, stopped: Event) -> list[str]:
        config, mixture = self.config, self.mixture_for(pair.target)

        def processors(batch: list[int]) -> list[Any]:
            found: list[Any] = [partial(_unless_stopped, stopped)]
            if mixture:
                each = (self._weights(mixture, jobs[index], texts[index]) for index in batch)
                weights = Weights._make(map(np.concatenate, zip(*each, strict=True)))
                options = config.strength, config.foreign_strength, config.discount
                found.append(MixtureLogitsProcessor(mixture, weights, *options))
            return found

        return self._decoder.translate(texts, pair, processors)

    async def translate_from(self, jobs: Sequence[Job], texts: list[str], pair: Pair) -> Sequence[object]:
        stopped = Event()
        try:
            return await asyncio.wrap_future(self._thread.submit(self._decode, jobs, texts, pair, stopped))
        except Failure:
            raise
        except Exception as error:
            logs.unexpected("model_failed", error, table=self._table)
            raise Failure(Error.ENGINE_FAILED, f"its model raised {type(error).__name__}") from None
        finally:
            stopped.set()  # After a time-out or at the end, the thread gives up within a step.

    async def translate(self, texts: list[str], pair: Pair) -> Sequence[object]:
        return await self.translate_from([Job(texts, pair)] * len(texts), texts, pair)

    async def close(self) -> None:
        self._thread.shutdown(wait=False)
