"""The papers' procedure, written plainly: the stock forward on padded batches, and nothing kept or shared."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers
from sklearn.metrics import f1_score, roc_auc_score
from torch import Tensor

from vhaf.augmentation.labels import plain_labels
from vhaf.compute.hardware import Hardware
from vhaf.data.episodes import Episode
from vhaf.encoder.pretrained import layers_of
from vhaf.encoder.source import ModelSource
from vhaf.models.config import EpisodeConfig
from vhaf.models.head import Output, Support, Tokens


class PlainProcedure:
    """`careful` pads to the longest sentence in place of `max_tokens`. The head is ours in both."""

    def __init__(
        self, config: EpisodeConfig, source: ModelSource, hardware: Hardware, *, careful: bool
    ) -> None:
        self._config, self._hardware = config, hardware
        self._padding = "longest" if careful else "max_length"
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(source.folder)
        self._encoder = transformers.AutoModel.from_pretrained(source.folder).to(hardware.device)
        self._encoder.requires_grad_(False)
        for layer in layers_of(self._encoder)[config.frozen_layers :]:
            layer.requires_grad_(True)
        method = config.head_class(config.model)
        self._head = method(self._encoder.config.hidden_size, method.Params.parse(config.head))
        self._modules = torch.nn.ModuleList([self._encoder, self._head.to(hardware.device)])
        trained = [weight for weight in self._modules.parameters() if weight.requires_grad]
        self._optimiser = torch.optim.AdamW(trained, config.lr, weight_decay=config.weight_decay)

    def train(self, updates: Sequence[Sequence[Episode]]) -> None:
        self._modules.train()
        for episodes in updates:
            self._update(episodes)

    def _update(self, episodes: Sequence[Episode]) -> None:
        for episode in episodes:  # one at a time, or four padded episodes would need 20 GB
            loss = self._head.loss(self._output(episode), self._tensor(episode.labels_QN))
            (loss / len(episodes)).backward()
        self._optimiser.step()
        self._optimiser.zero_grad()

    @torch.no_grad()
    def score(self, episode: Episode) -> tuple[float, float]:
        self._modules.eval()
        output = self._output(episode)
        scores, predicted = output.log_odds_BQN[0].cpu(), output.predicted_BQN[0].cpu()
        return (
            roc_auc_score(episode.labels_QN, scores),
            f1_score(episode.labels_QN, predicted, average="macro", zero_division=0),
        )

    def _output(self, episode: Episode) -> Output:
        support = episode.support
        # The label texts are encoded apart and never padded to `max_tokens`, which favours this baseline.
        labels = self._encode(plain_labels(support.classes, support.descriptions), "longest")
        sentences, queries = (
            self._encode(texts, self._padding) for texts in (support.texts, episode.queries)
        )
        assignment, truth = self._tensor(support.assignment_S), self._tensor(support.labels_SN)
        return self._head(Support(sentences, assignment, truth, labels), queries)

    def _encode(self, texts: Sequence[str], padding: str) -> Tokens:
        device, dtype = self._hardware.device, self._hardware.dtype
        batch = self._tokenizer(
            list(texts),
            add_special_tokens=self._config.special_tokens,
            padding=padding,
            truncation=True,
            max_length=self._config.max_tokens,
            return_tensors="pt",
        ).to(device)
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            states = self._encoder(**batch).last_hidden_state
        return Tokens(states.float()[None], batch["attention_mask"].bool()[None])

    def _tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, device=self._hardware.device)[None]
