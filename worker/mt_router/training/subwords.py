"""Estimates the target models that a decoder mixes, on the subwords of its engine."""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from mt_router.compiled.jit import Array, lengths_of, offsets_of
from mt_router.compiled.table import make_table
from mt_router.config.engine import Engine
from mt_router.config.settings import Settings
from mt_router.errors import ConfigError
from mt_router.messages import languages
from mt_router.model.markers import BEGIN, UNKNOWN, with_markers
from mt_router.model.measures import width_for
from mt_router.model.subwords import FIRST_SUBWORD, SubwordTables, hashes_of
from mt_router.text.subwords import ModelSource, Subwords
from mt_router.text.word_lists import general_words
from mt_router.training import kneser_ney
from mt_router.training.ngrams import index_ngrams
from mt_router.training.packing import pack_models

_LINES_AT_ONCE = 2000  # bounds the tokeniser's buffers
_CORPORAS_SHARE = 0.2  # of a subword's frequency; the word lists lack punctuation, figures and the sentence's end


class Wanted(NamedTuple):
    """Target models that some engine needs."""

    language: str
    model: str
    subwords: Subwords


def _targets(engine: Engine, available: list[str]) -> list[str]:
    """List the corpora's languages that an engine may write."""
    if engine.target_langs:
        return engine.targets_among(available)
    sources = engine.source_langs or available
    return [own for own in available if len(sources) > 1 or not languages.closest(own, sources)]


def wanted_models(settings: Settings, warnings: list[str]) -> list[Wanted]:
    """Load the tokenisers of the engines that have a mixture. Raises `ConfigError` if one has no target text."""
    wanted, available = dict[tuple[str, str], Wanted](), settings.corpus_languages()
    for name, engine in settings.engines.items():
        if not (engine.connector and engine.connector.has_mixture):
            continue
        table, targets = f"engines.{name}.connector", _targets(engine, available)
        if not targets:
            named = " or ".join(engine.target_langs or ["the target language"])
            raise ConfigError(f"{table}.mixture: no domain has text in {named}; add such corpora, or turn it off")
        for tag in engine.target_langs or ():
            if not languages.closest(tag, targets):
                warnings.append(f"{name}: no domain has text in {tag}, which is decoded without the mixture")
        if len(available) == 1:
            warnings.append(f"{name}: no domain has source text, so all text is foreign; add corpora of the source")
        source = ModelSource.of(engine.connector, settings.folder, table)
        with source.loading():
            subwords = Subwords(source.tokenizer())
        for language in targets:
            wanted.setdefault(
                (language, subwords.fingerprint), Wanted(language, engine.connector.model or "", subwords)
            )
    return list(wanted.values())


def _encoded(texts: Sequence[str], subwords: Subwords) -> tuple[Array, Array]:
    """Return the texts' word ids, end to end, and their offsets."""
    ids, lengths = [np.empty(0, np.int64)], list[int]()
    for first in range(0, len(texts), _LINES_AT_ONCE):
        lines = subwords.encode(texts[first : first + _LINES_AT_ONCE])
        ids.append(np.fromiter(chain.from_iterable(lines), np.int64) + FIRST_SUBWORD)
        lengths += map(len, lines)
    return np.concatenate(ids), offsets_of(lengths)


def _log_frequencies(counts: Array, wanted: Wanted) -> Array:
    """Estimate how common each word id is in the language: from its word list, if there is one, and from `counts`."""
    frequencies = (counts + 0.5) / (counts + 0.5).sum()
    if listed := general_words(wanted.language):
        ids, offsets = _encoded([*listed, *map(str.capitalize, listed)], wanted.subwords)  # The lists have no case.
        shares = np.repeat(2 * list(listed.values()), lengths_of(offsets))
        general = np.bincount(ids, shares, len(counts))[: len(counts)] / shares.sum()
        frequencies = _CORPORAS_SHARE * frequencies + (1 - _CORPORAS_SHARE) * general
    frequencies[[UNKNOWN, BEGIN]] = 1  # Markers earn nothing by being rare.
    return np.log(frequencies).astype(np.float32)


def estimate_models(texts: Sequence[Sequence[str]], wanted: Wanted, order: int) -> SubwordTables:
    """Estimate a model from each domain's lines, and the background from all of them.

    Each is a distribution over the whole of the tokeniser's vocabulary, as with lmplz's `--vocab_pad`.
    """
    sentences = with_markers(*_encoded(list(chain(*texts)), wanted.subwords))
    counts = np.bincount(sentences.ids, minlength=FIRST_SUBWORD + wanted.subwords.count)
    counts[BEGIN], words = 0, len(counts)
    index, bounds = index_ngrams(sentences.ids, words, order), sentences.offsets[offsets_of(list(map(len, texts)))]
    members = (np.arange(*span) for span in (*pairwise(bounds), (0, bounds[-1])))
    models = [kneser_ney.estimate(index, positions, words - 1).compact() for positions in members]
    rows = np.arange(len(index.words))
    tables = make_table(hashes_of(rows[:words]), rows[:words]), make_table(index.keys(), rows[words:])
    return SubwordTables(pack_models(index, models, tables, width_for(len(texts))), _log_frequencies(counts, wanted))
