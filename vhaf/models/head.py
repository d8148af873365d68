"""The interface between a method and training, evaluation and serving.

A tensor's name ends in its shape: B episodes, N classes, S support sentences, Q queries, I sentences of
either kind, T tokens, D the encoder's width, Z latent dimensions, C threshold settings. A few-shot head
fixes only D and Z at construction.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import torch
from torch import Tensor, nn

from vhaf.encoder.encoded import Tokens
from vhaf.settings import Settings


@dataclass(frozen=True)
class Support:
    sentences: Tokens  # I = S
    assignment_BS: Tensor  # the class that each sentence is an example of
    labels_BSN: Tensor  # every class that each sentence has
    label_text: Tokens  # I = N

    @property
    def members_BNS(self) -> Tensor:
        classes_N = torch.arange(self.labels_BSN.shape[-1], device=self.assignment_BS.device)
        return self.assignment_BS[:, None, :] == classes_N[:, None]

    def class_means(self, per_sentence_BSD: Tensor) -> Tensor:
        """[B, N, D]: the mean over each class's examples."""
        members_BNS = self.members_BNS.to(per_sentence_BSD.dtype)
        return members_BNS / members_BNS.sum(-1, keepdim=True) @ per_sentence_BSD

    def of_own_class(self, per_class_BND: Tensor) -> Tensor:
        """[B, S, D]: for each support sentence, its class's vector."""
        return per_class_BND.take_along_dim(self.assignment_BS[..., None], dim=1)


@dataclass(frozen=True)
class Output:
    scores_BQN: Tensor  # before the softmax over the classes
    thresholds_BQN: Tensor  # on the probabilities
    attention_BQNT: Tensor  # how much each token counted for each class
    classes_BND: Tensor  # a vector for each class, to look at
    for_loss: Any = None  # whatever else the head's own loss and threshold bank read
    trained_BQN: Tensor | None = None  # the scores that the loss reads, where they are other ones
    polarity_BQN3: Tensor | None = None  # logits, in a head that has learnt polarity
    polarity_loss: Tensor | float = 0

    @property
    def probabilities_BQN(self) -> Tensor:
        return self.scores_BQN.softmax(-1)

    @property
    def log_odds_BQN(self) -> Tensor:
        """log(p / (1 − p)), which stays exact where the softmax has saturated."""
        scores = self.scores_BQN
        itself_NN = torch.eye(scores.shape[-1], dtype=torch.bool, device=scores.device)
        return scores - scores[..., None, :].masked_fill(itself_NN, -torch.inf).logsumexp(-1)

    @property
    def predicted_BQN(self) -> Tensor:
        return self.predicted_at(self.thresholds_BQN)

    def predicted_at(self, thresholds_BQN: Tensor) -> Tensor:
        """The papers' rule: every class that reaches its threshold, and the most probable one.

        The thresholds are broadcast, and their leading dimensions carry over to the result.
        """
        top_BQN = nn.functional.one_hot(self.scores_BQN.argmax(-1), self.scores_BQN.shape[-1]).bool()
        return (self.probabilities_BQN >= thresholds_BQN) | top_BQN


ThresholdSetting = dict[str, float]


class ThresholdBank(nn.Module, ABC):
    """The thresholds that a head would have under each of several settings. It never acts on the head."""

    def __init__(self, settings: list[ThresholdSetting]) -> None:
        super().__init__()
        self.settings = settings

    def column(self, name: str) -> Tensor:
        return torch.tensor([float(setting[name]) for setting in self.settings])

    @abstractmethod
    def forward(self, output: Output) -> Tensor:
        """[C, B, Q, N], where any but C may be 1."""

    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor | float:
        return 0

    def clip_gradients(self, max_norm: float) -> None:
        """Each setting's apart."""

    def head_weights(self, index: int) -> dict[str, Tensor]:
        """What the head needs in place of its own weights to have that setting's thresholds."""
        return {}


Classes = TypeVar("Classes")


class Head(nn.Module, ABC, Generic[Classes]):
    """A method: `summarise` reads the support set once, and `classify` scores any number of queries."""

    Params: ClassVar[type[Settings]]
    threshold_params: ClassVar[tuple[str, ...]] = ()  # those that cannot change a score
    reads_labels: ClassVar[bool] = True  # whether a class's name, and so m, has any effect
    classes_interact: ClassVar[bool] = False  # whether a class's score depends on other classes' examples
    # Whether it also learns a class from the sentences that lack it. A score is then that class's log-odds.
    needs_counterexamples = False
    refines_itself: ClassVar[bool] = False  # if not, `refinement: true` wraps it
    # Whether it has weights for each class, and so reads no support set.
    learns_classes: ClassVar[bool] = False

    def __init__(self, width: int, params: Any) -> None:
        super().__init__()

    @staticmethod
    def paper_params(ways: int, shots: int) -> dict[str, Any]:
        """The paper's values, own or common, where they are not the defaults."""
        return {}

    @classmethod
    def active_threshold_params(cls, params: Mapping[str, Any]) -> tuple[str, ...]:
        """Those of `threshold_params` that have any effect in this configuration."""
        return cls.threshold_params

    @classmethod
    def idle_params(cls, params: Mapping[str, Any]) -> set[str]:
        """Its own that have no effect in this configuration."""
        return set(cls.threshold_params) - set(cls.active_threshold_params(params))

    @abstractmethod
    def summarise(self, support: Support) -> Classes: ...

    @abstractmethod
    def classify(self, classes: Classes, queries: Tokens) -> Output: ...

    @abstractmethod
    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor: ...

    def forward(self, support: Support, queries: Tokens) -> Output:
        return self.classify(self.summarise(support), queries)

    def threshold_bank(self, settings: list[ThresholdSetting]) -> ThresholdBank:
        """For a head that has `threshold_params`."""
        raise NotImplementedError

    def class_parameters(self) -> list[nn.Parameter]:
        """The weights for each class, which have a learning rate of their own."""
        return []

    def parameter_groups(self) -> list[list[nn.Parameter]]:
        """Groups whose gradients are clipped apart, so that a `threshold` module scales no other update."""
        named = dict(self.named_parameters())
        apart = [named.pop(name) for name in list(named) if name.startswith("threshold.")]
        return [list(named.values()), apart]
