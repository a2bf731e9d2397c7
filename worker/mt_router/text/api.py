"""The text layer for one string at a time."""

from mt_router.text.batch import analyse
from mt_router.text.markup import mask
from mt_router.text.tokeniser import Tokeniser


def tokenise(sentence: str, is_html: bool = False, split_clitics: bool = True) -> list[str]:
    """Return the tokens that the models see. Joined with spaces, they are what KenLM expects."""
    return Tokeniser(split_clitics).tokenise([sentence], is_html).spell()


def split_sentences(text: str, is_html: bool = False) -> list[str]:
    """Split `text` into sentences, which join to give it back."""
    offsets = analyse([mask(text, is_html)], Tokeniser()).point_offsets.tolist()
    return [text[offsets[index] : offsets[index + 1]] for index in range(len(offsets) - 1)]
