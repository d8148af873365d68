"""A learnt vector for each class, for classes that are known in advance. Neither paper has this model.

A vector starts from the class's label text and a few examples, and is then trained on rows. Each class has
a logit of its own, and 0 stands for "none". The two heads differ in how a class attends to a sentence.

Polarity has no weights of a class's own. Each token has a polarity, and a class takes that of the tokens
which it attends to, beside that of the whole sentence.
"""

from abc import abstractmethod
from typing import Any, ClassVar

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cosine_similarity, normalize

from vhaf.compute.linear import Linear
from vhaf.data.polarity import NEGATIVE, POSITIVE
from vhaf.models.attention import attend, masked_softmax, mean_pool, pool
from vhaf.models.head import Head, Output, Support, Tokens
from vhaf.models.thresholds import focal_loss
from vhaf.settings import Settings

_POLARITY_SCALE = 1.5


class VectorParams(Settings):
    scale: float = Field(15.0, gt=0)
    example_share: float = Field(0.4, ge=0, le=1)


class VectorHead(Head[Tensor]):
    Params: ClassVar[type[Settings]] = VectorParams
    learns_classes = True

    def __init__(self, width: int, params: Any, classes: int) -> None:
        super().__init__(width, params)
        self.params = params
        self.vectors_ND = nn.Parameter(torch.zeros(classes, width))
        self.bias_N = nn.Parameter(torch.zeros(classes))
        self.polarity_6D: nn.Parameter | None = None

    def learn_polarity(self) -> None:
        self.polarity_6D = nn.Parameter(self.vectors_ND.new_zeros(6, self.vectors_ND.shape[1]))

    @abstractmethod
    def prototype(self, label_D: Tensor, examples: Tokens) -> Tensor:
        """[D]: what a class's examples have in common."""

    @abstractmethod
    def attention(self, sentences: Tokens) -> Tensor:
        """[Q, N, T]."""

    def read(self, attention_QNT: Tensor, states_QTD: Tensor) -> Tensor:
        """[Q, N, D]: what each class finds in each sentence."""
        return attention_QNT @ states_QTD

    def polarity(self, attention_QNT: Tensor, sentences: Tokens) -> Tensor:
        """[Q, N, 3] logits."""
        assert self.polarity_6D is not None
        of_tokens_QT3 = sentences.states_BITD[0] @ self.polarity_6D[:3].T
        whole_Q3 = mean_pool(sentences)[0] @ self.polarity_6D[3:].T
        return _POLARITY_SCALE * (attention_QNT @ of_tokens_QT3 + whole_Q3[:, None])

    def start(self, labels_ND: Tensor, prototypes_ND: Tensor, centre_D: Tensor) -> None:
        """A class starts between its name and what sets its examples apart from the average sentence."""
        share = self.params.example_share
        mixed_ND = (1 - share) * normalize(labels_ND) + share * normalize(prototypes_ND - centre_D)
        self.vectors_ND.copy_(normalize(mixed_ND))

    def start_polarity(self, praise_D: Tensor) -> None:
        """`praise_D` turns a sentence's mean state into the log-odds of praise against a complaint."""
        assert self.polarity_6D is not None
        for part_3D in self.polarity_6D.split(3):
            part_3D[POSITIVE] = praise_D / (4 * _POLARITY_SCALE)
            part_3D[NEGATIVE] = -part_3D[POSITIVE]

    def summarise(self, support: Support) -> Tensor:
        return self.vectors_ND

    def classify(self, classes: Tensor, queries: Tokens) -> Output:
        attention_QNT = self.attention(queries)
        read_QND = self.read(attention_QNT, queries.states_BITD[0])
        cosine_QN = (read_QND * normalize(classes)).sum(-1) / read_QND.norm(dim=-1).clamp(min=1e-6)
        logits_1QN = (self.params.scale * cosine_QN + self.bias_N)[None]
        polarity_1QN3 = None if self.polarity_6D is None else self.polarity(attention_QNT, queries)[None]
        return Output(
            logits_1QN,
            torch.zeros_like(logits_1QN),
            attention_QNT[None],
            classes[None],
            polarity_BQN3=polarity_1QN3,
        )

    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor:
        """`for_loss` holds the weight of each class's positive rows."""
        return binary_cross_entropy_with_logits(
            output.scores_BQN, labels_BQN.float(), pos_weight=output.for_loss
        )

    def class_parameters(self) -> list[nn.Parameter]:
        return list(self.parameters(recurse=False))

    def parameter_groups(self) -> list[list[nn.Parameter]]:
        return [[weight for layer in self.children() for weight in layer.parameters()]]


class ClassVectorParams(VectorParams):
    lambda_: float = Field(1.0, alias="lambda", ge=0)
    gamma: float = Field(2.0, ge=0)
    alpha: float = Field(0.8, ge=0, le=1)
    d3: int = Field(256, ge=1)


class ClassVectors(VectorHead):
    """A second vector directs each class's attention. That attention and the focal loss are VHAF's."""

    Params = ClassVectorParams

    def __init__(self, width: int, params: ClassVectorParams, classes: int) -> None:
        super().__init__(width, params, classes)
        self.aspect_ND = nn.Parameter(torch.zeros(classes, width))
        self.w3, self.w_mean = Linear(width, params.d3, bias=False), Linear(params.d3, width, bias=False)
        nn.init.zeros_(self.w_mean.weight)  # so that training starts from the encoder's own geometry

    def prototype(self, label_D: Tensor, examples: Tokens) -> Tensor:
        attention_1I1T = attend(normalize(label_D[None])[None], examples.states_BITD, examples.mask_BIT)
        return normalize(pool(attention_1I1T[:, :, 0], examples)[0]).mean(0)

    def start(self, labels_ND: Tensor, prototypes_ND: Tensor, centre_D: Tensor) -> None:
        super().start(labels_ND, prototypes_ND, centre_D)
        self.aspect_ND.copy_(normalize(labels_ND))

    def attention(self, sentences: Tokens) -> Tensor:
        return attend(self.aspect_ND[None], sentences.states_BITD, sentences.mask_BIT)[0]

    def read(self, attention_QNT: Tensor, states_QTD: Tensor) -> Tensor:
        # The layers are linear, so they go to the tokens or the classes, whichever are fewer.
        if torch.jit.is_tracing() or attention_QNT.shape[1] > attention_QNT.shape[2]:
            return attention_QNT @ (states_QTD + self.w_mean(self.w3(states_QTD)))
        read_QND = attention_QNT @ states_QTD
        return read_QND + self.w_mean(self.w3(read_QND))

    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor:
        focal = focal_loss(output.scores_BQN, labels_BQN, gamma=self.params.gamma, alpha=self.params.alpha)
        return super().loss(output, labels_BQN) + self.params.lambda_ * focal


class TiedClassVectors(VectorHead):
    """The class's vector also directs its attention. It starts as a prototype of Proto-SLWLA does."""

    def prototype(self, label_D: Tensor, examples: Tokens) -> Tensor:
        likeness_1IT = cosine_similarity(label_D, examples.states_BITD, dim=-1)
        weights_1IT = masked_softmax(self.params.scale * likeness_1IT, examples.mask_BIT)
        read_ID = normalize(pool(weights_1IT, examples)[0])
        shortest_D = read_ID[examples.mask_BIT[0].sum(-1).argmin()]
        return (read_ID @ shortest_D).softmax(0) @ read_ID

    def attention(self, sentences: Tokens) -> Tensor:
        return attend(2 * self.vectors_ND[None], sentences.states_BITD.tanh(), sentences.mask_BIT)[0]
