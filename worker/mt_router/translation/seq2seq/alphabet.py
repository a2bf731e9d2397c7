"""The characters that a tokeniser cannot carry, and how to spell the words that a model writes without them."""

import re
import unicodedata
from functools import lru_cache, partial
from itertools import takewhile
from operator import eq
from typing import Any

from mt_router.text.word_lists import general_words

GAP = "\ufffd"  # stands where a model wrote its unknown token
_WORD = re.compile(rf"(?<![\w{GAP}])\w*{GAP}[\w{GAP}]*")
_TELLING_FORMS = ("<super>", "<sub>", "<fraction>", "<circle>")  # Normalised, 10⁹ is 109.
_SHARED = 4  # characters at the start of a listed word, which tell the gap in a compound that is not listed


def _lacks(tokenizer: Any, character: str) -> bool:
    ids = tokenizer(character, add_special_tokens=False)["input_ids"]
    is_telling = unicodedata.decomposition(character).startswith(_TELLING_FORMS)
    return tokenizer.unk_token_id in ids or (is_telling and character not in tokenizer.decode(ids))


def _shared(word: str, other: str) -> int:
    """Count the characters that two words start with alike."""
    return sum(takewhile(bool, map(eq, word, other, strict=False)))


class Alphabet:
    """What one tokeniser lacks. Any thread may ask, so give it a tokeniser that nothing else changes."""

    def __init__(self, tokenizer: Any) -> None:
        self.lacks = lru_cache(maxsize=1 << 16)(partial(_lacks, tokenizer))
        self._words: dict[str, dict[str, str]] = {}

    def _gapped_words(self, language: str) -> dict[str, str]:
        """Map a language's listed words that have a gap, as the model writes them, to their spellings."""
        if language not in self._words:
            forms = [form for word in general_words(language) for form in (word, word.capitalize(), word.upper())]
            gaps = {ord(one): GAP for one in set("".join(forms)) if one.isalpha() and self.lacks(one)}
            gapped = self._words[language] = {}
            for form in forms:  # The commonest come first.
                if (written := form.translate(gaps)) != form and written.strip(GAP):
                    gapped.setdefault(written, form)
        return self._words[language]

    def _spelt(self, word: str, language: str) -> str:
        if word in (listed := self._gapped_words(language)):
            return listed[word]
        nearest = max(listed, key=partial(_shared, word), default="")
        shared = _shared(word, nearest)
        return listed[nearest][:shared] + word[shared:] if shared >= _SHARED else word

    def filled(self, text: str, language: str) -> str:
        """Fill the gaps that the language's word list explains, as in T5's `Österreich` without its `Ö`."""
        return _WORD.sub(lambda found: self._spelt(found[0], language), text) if GAP in text else text
