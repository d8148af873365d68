"""How a text of any length is divided into pieces that an encoder reads whole. It needs no PyTorch."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import sentencex
from tokenizers import Tokenizer

from vhaf.data.limits import MAX_TEXT_CHARACTERS
from vhaf.data.words import word_span

SHORT_SENTENCES = 3  # a text of at most so many is also read at once, if it fits

_OPENING = "\"'`“‘„«([{（「『"
_ENCLOSING = re.compile(f"[{re.escape(_OPENING)}”’»)\\]}}）」』]")
_SMALL_AFTER_MARK = re.compile(r"[!?]\s+[a-z]")
_SPACE = re.compile(r"\s")
_LINE_BREAK = re.compile(r"[\n\r\v\f\x85\u2028\u2029]\s*")
_WRAPPED_CHARACTERS = 50  # a shorter line was ended by its writer, and not by the margin

Span = tuple[int, int]  # of characters


class Passages(NamedTuple):
    whole: str | None
    sentences: list[str]  # one that is too long comes in pieces
    is_cut: bool

    @property
    def units(self) -> list[str]:
        """What a model of own classes trains on, and judges by."""
        return self.sentences if self.whole is None else [self.whole]


def _sentences(text: str) -> list[str]:
    return [sentence for point in _points(text) for sentence in _split(point)]


def _points(text: str) -> Iterator[str]:
    """A line break ends a point, unless the line is long or ends in a comma, and a small letter follows."""
    start = line = 0
    for found in _LINE_BREAK.finditer(text):
        may_go_on = found.start() - line >= _WRAPPED_CHARACTERS or text.endswith(",", 0, found.start())
        line = found.end()
        if not (may_go_on and text[line : line + 1].islower() and found[0].count("\n") < 2):
            yield text[start : found.start()]
            start = line
    yield text[start:]


def _split(text: str) -> list[str]:
    # The library never splits between quotes or brackets, of which reviews are careless.
    # It panics at a space of several bytes before a full stop.
    plain, starts, at = _SPACE.sub(" ", _ENCLOSING.sub(" ", text)), [0], 0
    # Nor after ! or ? before a small letter, and reviewers often write no capitals.
    plain = _SMALL_AFTER_MARK.sub(lambda found: found[0].upper(), plain)
    # The rules for English know every script's full stops, and differ only in abbreviations.
    for sentence in sentencex.segment("en", plain):
        if sentence.strip() and (found := plain.find(sentence.strip(), at)) >= 0:
            # An opening mark goes with what follows it.
            starts.append(len(text[at:found].rstrip(_OPENING)) + at if at else 0)
            at = found + len(sentence.strip())
    return list(filter(None, (text[start:end].strip() for start, end in pairwise([*starts, len(text)]))))


class TextReader:
    """Threads may share it. Without a `tokenizer`, a sentence that is too long is cut."""

    def __init__(
        self,
        tokenizer: Tokenizer | None,
        max_tokens: int,
        special_tokens: bool,
        prefix: str = "",
        context: int = 0,
    ) -> None:
        """The sentences of a long text are read together, up to `context` tokens."""
        self.tokenizer, self.max_tokens, self.special_tokens = tokenizer, max_tokens, special_tokens
        self.prefix, self.context, self._room = prefix, context, max_tokens
        if tokenizer:
            tokenizer.no_truncation()
            tokenizer.no_padding()
            tokenizer.encode_special_tokens = True  # "[SEP]" in a review is text
            self._room -= tokenizer.num_special_tokens_to_add(False) * special_tokens + len(
                self._offsets(prefix)
            )

    def passages(self, text: str) -> Passages:
        is_cut, text = len(text) > MAX_TEXT_CHARACTERS, text[:MAX_TEXT_CHARACTERS]
        sentences = _sentences(text)
        if len(sentences) <= SHORT_SENTENCES and self.fits(text):
            return Passages(text, sentences if len(sentences) > 1 else [text], is_cut)
        pieces = [piece for each in sentences for piece in self._pieces(each)] or [""]
        return Passages(None, self._joined(pieces) if self.context and self.tokenizer else pieces, is_cut)

    def token_ids(self, texts: Sequence[str]) -> list[list[int]]:
        assert self.tokenizer
        found = self.tokenizer.encode_batch_fast(
            [self.prefix + text for text in texts], add_special_tokens=self.special_tokens
        )
        return [each.ids[: self.max_tokens] for each in found]

    def word_spans(self, text: str) -> list[Span | None]:
        """For each token, where its whole word stands. A special token and the prefix have none."""
        if not self.tokenizer:
            return []
        whole, skipped = self.prefix + text, len(self.prefix)
        tokens = self.tokenizer.encode(whole, add_special_tokens=self.special_tokens)
        spans = (
            None if word is None else word_span(whole, own, tokens.word_to_chars(word) or own)
            for own, word in zip(tokens.offsets, tokens.word_ids, strict=True)
        )
        return [
            (max(span[0] - skipped, 0), span[1] - skipped) if span and span[1] > skipped else None
            for span in spans
        ]

    def knows_word(self, word: str) -> bool:
        """Whether it is a token of its own, or made of tokens that are more than a letter or two."""
        tokens = self.tokenizer.encode(word, add_special_tokens=False) if self.tokenizer else None
        if not tokens or any("unk" in token.lower() for token in tokens.tokens):
            return False
        return len(tokens) == 1 or all(end - start > 2 for start, end in tokens.offsets)

    def fits(self, text: str) -> bool:
        # A token takes at least a byte, but for the mark that some tokenizers put first.
        return len(text.encode()) < self._room or len(self._offsets(text)) <= self._room

    def _pieces(self, sentence: str) -> Iterator[str]:
        if self.fits(sentence):
            yield sentence
            return
        # Half as long as would fit, which is more like a sentence, and they end between words where they can.
        starts, size, at = [start for start, _ in self._offsets(sentence)], max(1, self._room // 2), 0
        while at + size < len(starts):
            ends = range(at + size, at + size // 2, -1)
            end = next(
                (each for each in ends if sentence[starts[each] - 1 : starts[each] + 1].count(" ")), at + size
            )
            yield sentence[starts[at] : starts[end]].strip()
            at = end
        yield sentence[starts[at] :].strip()

    def _joined(self, pieces: list[str]) -> list[str]:
        passages, room = list[str](), -1
        for piece in pieces:
            if (size := len(self._offsets(piece))) <= room:
                passages[-1], room = f"{passages[-1]} {piece}", room - size
            else:
                passages.append(piece)
                room = min(self.context, self._room) - size
        return passages

    def _offsets(self, text: str) -> list[Span]:
        return self.tokenizer.encode(text, add_special_tokens=False).offsets if self.tokenizer else []
