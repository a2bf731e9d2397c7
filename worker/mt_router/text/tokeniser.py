"""The tokeniser of a bundle: the version of the rules that it was built with, and their options."""

from collections.abc import Sequence
from typing import NamedTuple

from mt_router.compiled.jit import Array, offsets_of
from mt_router.text.characters import code_points
from mt_router.text.markup import mask
from mt_router.text.tokens import Tokens, tokenise_points

# A bundle knows its words only by their hashes under the rules that built it. So rules that give any text other
# tokens are added under a new signature, and the released ones stay for the bundles that name them.
RULES = {"nfkc-lower-clitics/1": tokenise_points}
LATEST = "nfkc-lower-clitics/1"  # what `build` uses


class Tokeniser(NamedTuple):
    """One version of the tokenising rules, with its options."""

    split_clitics: bool = True
    signature: str = LATEST

    def tokenise_points(self, points: Array, offsets: Array) -> Tokens:
        """Tokenise the masked sentences that `offsets` marks in `points`."""
        return RULES[self.signature](points, offsets, self.split_clitics)

    def tokenise(self, sentences: Sequence[str], is_html: bool = False) -> Tokens:
        """Mask the sentences' markup, and tokenise them."""
        points = code_points("".join([mask(sentence, is_html) for sentence in sentences]))
        return self.tokenise_points(points, offsets_of([len(sentence) for sentence in sentences]))
