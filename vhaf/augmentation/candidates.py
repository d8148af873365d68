"""Eq. 4: the words that a masked language model offers for a sentence and its label."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import torch
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from torch import Tensor

from vhaf.compute.hardware import Hardware
from vhaf.data.limits import MAX_LABEL_WORDS
from vhaf.data.words import is_alphabetic, words
from vhaf.encoder import packed
from vhaf.encoder.batching import length_sorted_batches
from vhaf.encoder.encoder import MAX_CHARACTERS
from vhaf.encoder.pretrained import layers_of, load_masked_language_model
from vhaf.encoder.source import ModelSource
from vhaf.encoder.stock import run_padded

_SENTENCE_TOKENS = 100
_SURPLUS = 54  # room for the label's own words and for one word in several spellings


class Prompt(NamedTuple):
    sentence: str
    label: str


Candidates = list[tuple[str, float]]  # (word, probability), the most probable first


CandidateFinder = Callable[[Collection[Prompt]], Mapping[Prompt, Candidates]]


def computing(mlm: ModelSource, hardware: Hardware) -> CandidateFinder:
    """One that keeps nothing of what it reads. It loads the model when it is first asked."""
    model = cache(partial(CandidateModel, mlm, hardware))
    return lambda prompts: dict(zip(ordered := sorted(prompts), model()(ordered), strict=True))


class CandidateModel:
    """Fills the mask of "[X]. It is about [Label], and its synonym is [MASK]."."""

    def __init__(self, source: ModelSource, hardware: Hardware) -> None:
        self._pretrained = load_masked_language_model(source, hardware.device)
        self._hardware = hardware
        tokenizer = self._pretrained.tokenizer
        frame = tokenizer(f"{tokenizer.mask_token}.")["input_ids"]
        mask_at = frame.index(tokenizer.mask_token_id)
        self._opening, self._closing = frame[:mask_at], frame[mask_at:]
        self._words = self._whole_words()
        self._word_ids = torch.tensor(list(self._words), device=hardware.device)

    @torch.no_grad()
    def __call__(self, prompts: Sequence[Prompt]) -> list[Candidates]:
        sentences = [self.token_ids(prompt) for prompt in prompts]
        found: dict[int, Candidates] = {}
        # The stock forward gives logits over the whole vocabulary for every token.
        batch_tokens = 2048 if packed.supports(self._pretrained.network) else 384
        lengths = [len(ids) for ids in sentences]
        for batch in length_sorted_batches(lengths, batch_tokens, padded=self._hardware.is_gpu):
            probabilities = self._mask_logits([sentences[position] for position in batch]).float().softmax(-1)
            best = probabilities[:, self._word_ids].topk(min(MAX_LABEL_WORDS + _SURPLUS, len(self._words)))
            rows = zip(batch, self._word_ids[best.indices].tolist(), best.values.tolist(), strict=True)
            for position, ids, values in rows:
                own = set(words(prompts[position].label.lower()))
                offered: dict[str, float] = {}
                for token, probability in zip(ids, values, strict=True):
                    if self._words[token] not in own:
                        offered.setdefault(self._words[token], probability)
                found[position] = list(offered.items())[:MAX_LABEL_WORDS]
        return [found[position] for position in range(len(prompts))]

    def token_ids(self, prompt: Prompt) -> np.ndarray:
        """The sentence is cut to fit; the template never is."""
        room = self._pretrained.token_limit - len(self._opening) - len(self._closing)
        label = self._plain_ids(f" {prompt.label}")[: room // 2]
        template = [*self._plain_ids(". It is about"), *label, *self._plain_ids(", and its synonym is")]
        sentence = self._plain_ids(prompt.sentence.rstrip(". "))[
            : min(_SENTENCE_TOKENS, room - len(template))
        ]
        return np.array([*self._opening, *sentence, *template, *self._closing])

    def _plain_ids(self, text: str) -> list[int]:
        tokenizer = self._pretrained.tokenizer
        return tokenizer(text[:MAX_CHARACTERS], add_special_tokens=False, split_special_tokens=True)[
            "input_ids"
        ]

    def _mask_logits(self, sentences: list[np.ndarray]) -> Tensor:
        network, lengths = self._pretrained.network, [len(ids) for ids in sentences]
        masks = torch.from_numpy(np.cumsum(lengths) - len(self._closing)).to(self._hardware.device)
        if not packed.supports(network):
            return run_padded(network, sentences, self._hardware)[masks]
        states = packed.embed(network, sentences, self._hardware)
        # A prompt's words are computed once for all trials, so its batch should not affect them.
        states = packed.run_layers(network, layers_of(network), states, lengths, independent=True)
        head = network.cls if network.config.model_type == "bert" else network.lm_head
        return head(states[masks].float())

    def _whole_words(self) -> dict[int, str]:
        """Token id → word, without stop words, punctuation, single letters and word pieces."""
        tokenizer = self._pretrained.tokenizer
        spelled = [tokenizer.decode([token]).strip() for token in range(tokenizer.vocab_size)]
        # A piece is a token that its own spelling, standing as a word, does not give back.
        again = tokenizer([f" {word}" for word in spelled], add_special_tokens=False)["input_ids"]
        return {
            token: word.lower()
            for token, word in enumerate(spelled)
            if again[token] == [token]
            and is_alphabetic(word)
            and not (len(word) == 1 and word.isascii())
            and word.lower() not in ENGLISH_STOP_WORDS
        }
