"""Many settings of a head's threshold parameters at the price of one trial, since none of them moves AUC."""

import torch
from torch import Tensor, nn

from vhaf.models.head import Output, ThresholdBank, ThresholdSetting
from vhaf.models.thresholds import Separation, ThresholdNetwork, focal_loss


class ConstantBank(ThresholdBank):
    """Each setting is a τ."""

    tau_C: Tensor

    def __init__(self, settings: list[ThresholdSetting]) -> None:
        super().__init__(settings)
        self.register_buffer("tau_C", self.column("tau"), persistent=False)

    def forward(self, output: Output) -> Tensor:
        return self.tau_C.view(-1, 1, 1, 1)


class NetworkBank(ThresholdBank):
    """A copy of VHAF's threshold network for each (λ, γ, α, τ₀), trained as the head's own would be."""

    lambda_C: Tensor
    gamma_C: Tensor
    alpha_C: Tensor
    tau0_C: Tensor

    def __init__(self, settings: list[ThresholdSetting], start: ThresholdNetwork) -> None:
        super().__init__(settings)
        self.w4_CHZ = nn.Parameter(start.w4.weight.detach().repeat(len(settings), 1, 1))
        self.w5_C1H = nn.Parameter(start.w5.weight.detach().repeat(len(settings), 1, 1))
        for name in ("lambda", "gamma", "alpha", "tau0"):
            self.register_buffer(f"{name}_C", self.column(name), persistent=False)

    def forward(self, output: Output) -> Tensor:
        separation: Separation = output.for_loss
        r_BNZ = separation.divergence_BNZ
        hidden_BNCH = nn.functional.linear(r_BNZ, self.w4_CHZ.flatten(0, 1)).unflatten(
            -1, (len(self.settings), -1)
        )
        thresholds_BNC = ((hidden_BNCH.tanh() * self.w5_C1H[:, 0]).sum(-1) + self.tau0_C.logit()).sigmoid()
        return separation.where_known(thresholds_BNC.permute(2, 0, 1))[:, :, None]

    def loss(self, output: Output, labels_BQN: Tensor) -> Tensor:
        margin_CBQN = output.probabilities_BQN.detach() - self(output)
        gamma, alpha = self.gamma_C.view(-1, 1, 1, 1), self.alpha_C.view(-1, 1, 1, 1)
        return self.lambda_C @ focal_loss(margin_CBQN, labels_BQN, gamma=gamma, alpha=alpha)

    def clip_gradients(self, max_norm: float) -> None:
        gradients = [weight.grad for weight in self.parameters() if weight.grad is not None]
        norms_C = torch.stack([each.flatten(1).norm(dim=1) for each in gradients]).norm(dim=0)
        for gradient in gradients:
            gradient.mul_((max_norm / (norms_C + 1e-6)).clamp(max=1).view(-1, 1, 1))

    def head_weights(self, index: int) -> dict[str, Tensor]:
        return {"threshold.w4.weight": self.w4_CHZ[index], "threshold.w5.weight": self.w5_C1H[index]}
