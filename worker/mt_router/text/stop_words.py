"""Which tokens a divergence leaves out."""

import numpy as np

from mt_router import languages
from mt_router.compiled.jit import Array
from mt_router.errors import ConfigError
from mt_router.text.tokens import PUNCTUATION, Tokens, tokenise


def stop_word_hashes(language: str, split_clitics: bool) -> Array:
    """The Stopwords ISO list as tokens. Entries count if they are one token, apart from clitics."""
    import stopwordsiso

    listed = sorted(stopwordsiso.stopwords(languages.primary(language)))
    if not listed:
        raise ConfigError(f"there is no list of stop words for '{language}'; keep stop words for this language")
    tokens = tokenise(listed, split_clitics=split_clitics)
    single = [sum("+" not in token for token in entry) == 1 for entry in tokens.sentences()]
    chosen = np.repeat(single, np.diff(tokens.sentence_offsets)) & (tokens.kinds != PUNCTUATION)
    return np.unique(tokens.hashes[chosen])


def counted(tokens: Tokens, drop_punctuation: bool, stop_words: Array) -> Array:
    keep: Array = ~np.isin(tokens.hashes, stop_words)
    return keep & (tokens.kinds != PUNCTUATION) if drop_punctuation else keep
