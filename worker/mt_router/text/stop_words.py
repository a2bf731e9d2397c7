"""Which tokens a divergence leaves out."""

import numpy as np

from mt_router.compiled.jit import Array
from mt_router.errors import ConfigError
from mt_router.messages import languages
from mt_router.text.rules import TextRules
from mt_router.text.tokens import PUNCTUATION, Tokens, tokenise_texts


def stop_word_hashes(language: str, rules: TextRules) -> Array:
    """Return the hashes of the Stopwords ISO list. An entry counts if it is one token, apart from clitics."""
    import stopwordsiso

    codes = [code for code in stopwordsiso.langs() if languages.primary(code) == languages.primary(language)]
    listed = sorted(stopwordsiso.stopwords(codes))
    if not listed:
        raise ConfigError(f"there is no list of stop words for '{language}'; keep stop words for this language")
    tokens = tokenise_texts(listed, rules)
    single = [sum("+" not in token for token in entry) == 1 for entry in tokens.sentences()]
    chosen = np.repeat(single, np.diff(tokens.sentence_offsets)) & (tokens.kinds != PUNCTUATION)
    return np.unique(tokens.hashes[chosen])


def counted(tokens: Tokens, drop_punctuation: bool, stop_words: Array) -> Array:
    """Mark the tokens that count towards a divergence."""
    keep: Array = ~np.isin(tokens.hashes, stop_words)
    return keep & (tokens.kinds != PUNCTUATION) if drop_punctuation else keep
