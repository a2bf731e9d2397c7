"""Translates a document's content through a function that takes sentences, and repairs what that spoils."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from mt_router.messages.document import Content, Format, characters_in
from mt_router.messages.result import Error, Failure
from mt_router.text.detection import LETTER
from mt_router.text.rules import rules_for
from mt_router.translation.connectors.protocol import Losses
from mt_router.translation.sentences import Sentence, sentences_of
from mt_router.translation.shapes import shapes_of
from mt_router.translation.stand_ins import Placed, place, respace
from mt_router.translation.writing import Writer

Send = Callable[[list[str]], Awaitable[list[str]]]  # Its answers have been through `answers.checked`.
_NONE = Losses()
_LARGE = 50_000  # characters


async def by_size[Value](size: int, work: Callable[[], Value]) -> Value:
    """Do work on a large text in a thread, so that it holds up no other document."""
    return await asyncio.to_thread(work) if size > _LARGE else work()


@dataclass
class _Text:
    """A running text or a segment, on its way through the engine."""

    writer: Writer
    sentences: list[Sentence]
    placed: list[Placed | None] = field(default_factory=list)  # None for a sentence that came back as it went
    spoilt: list[int] = field(default_factory=list)
    translation: str | None = None

    def take(self, answers: Sequence[str]) -> None:
        """Write the translation, or else list the sentences that must go again in pieces."""
        for index, (sentence, answer) in enumerate(zip(self.sentences, answers, strict=True)):
            placed = None
            if answer != sentence.text:
                placed = place(self.writer.shaped, sentence, answer)
                if not placed or self.writer.adds_placeholder(sentence, placed):
                    self.spoilt.append(index)
            self.placed.append(placed)
        if not self.spoilt:
            self.translation = self.writer.write(self.sentences, self.placed)
            if self.translation is None:
                self.spoilt = [index for index, sentence in enumerate(self.sentences) if sentence.stand_ins]

    def pieces(self) -> list[str]:
        """List the spoilt sentences' words between their markup."""
        return [
            piece.strip() for index in self.spoilt for piece in self.sentences[index].pieces if LETTER.search(piece)
        ]

    def mend(self, answers: Sequence[str]) -> None:
        """Write the translation with the answers to `pieces`, between markup that stays in the source's order."""
        remaining = iter(answers)
        for index in self.spoilt:
            sentence = self.sentences[index]
            pieces = [
                piece.replace(piece.strip(), next(remaining), 1) if LETTER.search(piece) else piece
                for piece in sentence.pieces
            ]
            self.placed[index] = placed = Placed(pieces, list((sentence.stand_ins or {}).values()))
            if not pieces or self.writer.adds_placeholder(sentence, placed):
                raise Failure(
                    Error.MARKUP_LOST, f"it added a placeholder to the sentence at character {sentence.start}"
                )
            respace(self.writer.shaped, placed)
        self.translation = self.writer.write(self.sentences, self.placed)
        if self.translation is None:
            raise Failure(Error.MARKUP_LOST, "its translation would change the structure of the Markdown")


def _cut(content: Content, text_format: Format, language: str | None, losses: Losses) -> list[_Text]:
    shapes = shapes_of([content] if isinstance(content, str) else content, text_format, losses.lacks)
    sentences = sentences_of(shapes, not (isinstance(content, str) or losses.later_sentences), rules_for(language))
    return [_Text(Writer(shaped, text_format), own) for shaped, own in zip(shapes, sentences, strict=True)]


async def _round(sent: list[list[str]], takers: list[Callable[[Sequence[str]], None]], send: Send, size: int) -> None:
    """Send each distinct sentence once, and hand each list's answers to its taker."""
    distinct = list(dict.fromkeys(sentence for own in sent for sentence in own))
    answers = dict(zip(distinct, await send(distinct), strict=True)) if distinct else {}

    def hand_over() -> None:
        for own, take in zip(sent, takers, strict=True):
            take([answers[sentence] for sentence in own])

    await by_size(size, hand_over)


async def translate_content(
    content: Content, text_format: Format, language: str | None, send: Send, losses: Losses = _NONE
) -> Content:
    """Translate the visible text, and keep all else. Raises `Failure`."""
    size = characters_in(content)
    texts = await by_size(size, lambda: _cut(content, text_format, language, losses))
    await _round([[one.text for one in text.sentences] for text in texts], [text.take for text in texts], send, size)
    if unfinished := [text for text in texts if text.translation is None]:
        await _round([text.pieces() for text in unfinished], [text.mend for text in unfinished], send, size)
    translations = [text.translation or "" for text in texts]
    return translations[0] if isinstance(content, str) else translations
