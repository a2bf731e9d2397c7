"""All that decides how a bundle reads text: the version of its masks, and its language's rules."""

from collections.abc import Sequence
from typing import NamedTuple

from mt_router.text.markup import first_release, masking
from mt_router.text.rules import TextRules
from mt_router.text.tokens import Tokens, tokenise_texts

# A bundle is calibrated on what its masks leave visible. So masks that show any text differently are added under a
# new signature, and the released ones stay for the bundles that name them.
MASKS: dict[str, masking.Mask] = {"nfkc-lower-clitics/1": first_release.mask, "visible-text/2": masking.mask}
LATEST = "visible-text/2"  # what `build` uses


class Tokeniser(NamedTuple):
    """One language's rules, with one version of the masks."""

    rules: TextRules
    signature: str = LATEST

    def tokenise(self, sentences: Sequence[str]) -> Tokens:
        """Mask plain sentences, and tokenise them."""
        return tokenise_texts(MASKS[self.signature](sentences, masking.ALL_PLAIN), self.rules)
