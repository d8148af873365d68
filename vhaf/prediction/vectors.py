"""Sentences as vectors of fixed size, for the decision rule."""

import torch
from torch import Tensor

from vhaf.encoder.encoded import EncodedTexts
from vhaf.prediction.network import Network


def sentence_vectors(network: Network, encoded: EncodedTexts, texts: list[str]) -> list[Tensor]:
    """Four views [Q, D]: the mean and the maximum over the tokens, of their states and of their embeddings.

    A maximum keeps one word's trace in a long sentence. The embeddings keep words such as "not" and "when",
    which say little about a topic but may define a class.
    """
    states = [encoded.tokens([[text]]).states_BITD[0, 0] for text in texts]
    return [
        torch.stack([pool(tokens_TD, 0) for tokens_TD in sentences]).cpu()
        for sentences in (states, network.embed(texts))
        for pool in (torch.mean, torch.amax)
    ]
