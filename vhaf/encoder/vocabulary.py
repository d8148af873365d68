"""Whether an encoder's vocabulary fits the language of the sentences."""

from collections.abc import Sequence
from itertools import chain

from tokenizers import Tokenizer

from vhaf.data.words import is_alphabetic, words
from vhaf.encoder.source import resolve
from vhaf.errors import InputError, first_line

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_SAMPLED_SENTENCES, _SAMPLED_CHARACTERS = 1000, 500
_MOST_UNKNOWN = 0.1  # of the tokens
_MOST_CUT = 0.25  # of the words
_MANY_LANGUAGES_TOKENS = 100_000  # such a vocabulary cuts long words up, and has been trained on the pieces
_UNKNOWN_TOKENS = ("[UNK]", "<unk>")


def plain_tokenizer(encoder: str) -> Tokenizer:
    """Without truncation, padding or, where it can be avoided, transformers, which is slow to import."""
    folder = resolve(encoder).folder
    try:
        if (folder / "tokenizer.json").exists():
            tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        else:
            from transformers import AutoTokenizer

            tokenizer = AutoTokenizer.from_pretrained(folder).backend_tokenizer
    except Exception as error:  # tokenizers raises nothing more specific
        raise InputError(f"the tokenizer of {encoder} does not load: {first_line(error)}") from None
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True  # "[SEP]" in a review is text, as it is for the encoder
    return tokenizer


def misfit(texts: Sequence[str], encoder: str, tokenizer: Tokenizer) -> str | None:
    """A warning that names the remedy, or None if the vocabulary fits."""
    sample = texts[:: len(texts) // _SAMPLED_SENTENCES + 1]
    found = [
        f" {word}" for text in sample for word in words(text[:_SAMPLED_CHARACTERS]) if is_alphabetic(word)
    ]
    pieces = [each.ids for each in tokenizer.encode_batch_fast(found, add_special_tokens=False)]
    if not (tokens := list(chain.from_iterable(pieces))):
        return None
    unknown_ids = set(map(tokenizer.token_to_id, _UNKNOWN_TOKENS))
    unknown = sum(token in unknown_ids for token in tokens) / len(tokens)
    cut = sum(len(ids) > 1 for ids in pieces) / len(found)
    if unknown > _MOST_UNKNOWN:
        sign = f"{unknown:.0%} of the tokens are unknown to it"
    elif cut > _MOST_CUT and tokenizer.get_vocab_size() < _MANY_LANGUAGES_TOKENS:
        sign = f"it cuts {cut:.0%} of the words into pieces"
    else:
        return None
    remedy = (
        "choose an encoder for their language"
        if encoder == MULTILINGUAL
        else f"try --set encoder={MULTILINGUAL} --set m=0. The study own takes that encoder by itself"
    )
    return f"the vocabulary of {encoder} does not fit these sentences ({sign}); {remedy}"
