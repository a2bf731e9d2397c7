"""The text layer for one string at a time."""

from mt_router.text import tokens
from mt_router.text.batch import analyse
from mt_router.text.markup import mask


def tokenise(sentence: str, is_html: bool = False, split_clitics: bool = True) -> list[str]:
    """The tokens that the models see. Joined with spaces, they are what KenLM expects."""
    return tokens.tokenise([sentence], is_html, split_clitics).spell()


def split_sentences(text: str, is_html: bool = False) -> list[str]:
    """The sentences of `text`, which join to give it back."""
    offsets = analyse([mask(text, is_html)]).point_offsets.tolist()
    return [text[offsets[index] : offsets[index + 1]] for index in range(len(offsets) - 1)]
