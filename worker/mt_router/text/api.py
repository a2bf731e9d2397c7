"""The text layer for one string at a time."""

from itertools import pairwise

from mt_router.errors import ConfigError
from mt_router.messages import languages
from mt_router.messages.document import Format
from mt_router.text import detection
from mt_router.text.batch import analyse
from mt_router.text.markup.masking import mask
from mt_router.text.rules import rules_for
from mt_router.text.tokens import tokenise_texts


def _masked(text: str, is_html: bool) -> str:
    return mask([text], {0: Format.HTML} if is_html else {})[0]


def _tag(language: str | None) -> str | None:
    if language and not (language := languages.canonical(language)):
        raise ConfigError("language must be a BCP 47 tag, such as en or pt-BR")
    return language


def tokenise(
    sentence: str, is_html: bool = False, split_clitics: bool = True, language: str | None = None
) -> list[str]:
    """Return the tokens that the models see. Joined with spaces, they are what KenLM expects."""
    return tokenise_texts([_masked(sentence, is_html)], rules_for(_tag(language), split_clitics)).spell()


def split_sentences(text: str, is_html: bool = False, language: str | None = None) -> list[str]:
    """Split `text` into sentences, which join to give it back. Without `language`, it is detected."""
    masked = _masked(text, is_html)
    if not language and (sample := detection.sample(masked)):
        (language,) = detection.detect([sample])
    offsets = analyse([masked], rules_for(_tag(language))).point_offsets.tolist()
    return [text[start:end] for start, end in pairwise(offsets)]
