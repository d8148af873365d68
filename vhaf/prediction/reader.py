"""How much of a text an encoder reads, and where its words stand."""

import threading

from transformers import BatchEncoding

from vhaf.encoder.encoder import MAX_CHARACTERS, Encoder

# A fast tokenizer keeps each call's settings in itself. Two loads of one folder share a tokenizer, so
# one lock per model would not do.
TOKENIZER_LOCK = threading.Lock()

Span = tuple[int, int]  # of characters


class TextReader:
    def __init__(self, encoder: Encoder) -> None:
        self._tokenizer, self._params = encoder.pretrained.tokenizer, encoder.params

    def are_cut(self, texts: list[str]) -> list[bool]:
        """For each text, whether the encoder reads only its beginning."""
        limit = self._params.max_tokens
        sentences = self._tokenise(texts, limit + 1)["input_ids"]
        return [
            len(text) > MAX_CHARACTERS or len(ids) > limit for text, ids in zip(texts, sentences, strict=True)
        ]

    def word_spans(self, text: str) -> list[Span | None]:
        """For each token that the encoder reads, where its whole word stands. A special token has none."""
        tokens = self._tokenise([text], self._params.max_tokens)
        return [None if word is None else tokens.word_to_chars(word) for word in tokens.word_ids()]

    def _tokenise(self, texts: list[str], limit: int) -> BatchEncoding:
        with TOKENIZER_LOCK:
            return self._tokenizer(
                [text[:MAX_CHARACTERS] for text in texts],
                add_special_tokens=self._params.special_tokens,
                truncation=True,
                max_length=limit,
                split_special_tokens=True,
            )
