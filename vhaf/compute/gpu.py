"""Whether PyTorch can really use the GPU that it is given."""

import socket
import warnings
from functools import cache

import torch

from vhaf.compute.driver import has_card
from vhaf.errors import InputError, first_line

_CUDA_13 = "A build for CUDA 13 needs driver 580 or later, and runs on no V100 or older card"
_GUIDE = "see 'PyTorch and the driver' in docs/how-to/cluster.md"


class UnusableGpu(InputError):
    """The machine is to blame, not the work."""


@cache
def problem() -> str | None:
    """The cause and the remedy, or None. It runs a kernel: a build may see a card that it has no code for."""
    build = f"PyTorch {torch.__version__}"
    if not (torch.version.cuda or torch.version.hip):
        return f"{build} is built without CUDA. Install a build with it; {_GUIDE}"
    try:
        with warnings.catch_warnings(action="ignore"):
            _run_kernel()
    except RuntimeError as error:
        failure = f"{build}, built for CUDA {torch.version.cuda}, fails with '{first_line(error)[:200]}'"
        if "out of memory" in str(error):
            return f"{failure}. Another program fills the GPU; end it"
        if str(torch.version.cuda).startswith("13"):
            return f"{failure}. {_CUDA_13}: upgrade the driver, or install a build for CUDA 12.6; {_GUIDE}"
        return f"{failure}. Check that `nvidia-smi` works there, and that the build fits its driver; {_GUIDE}"
    return None


def idle_card() -> str | None:
    """For work that falls back to the CPU: why it cannot have the GPU that this machine has."""
    return f"this machine has a GPU, but {problem()}" if has_card() and problem() else None


def refusal(problem: str) -> str:
    return f"{socket.gethostname()} cannot use its GPU: {problem}. Or use the CPU with --set gpus_per_trial=0"


def _run_kernel() -> None:
    torch.ones(1, device="cuda").add(1).item()


def choose_kernels() -> None:
    # PyTorch gives outer products to Triton, which fails on a machine without a C compiler. 2.11 does not.
    if native := getattr(torch.backends, "python_native", None):
        native.triton.enabled = False
    # cuDNN's attention builds a plan for each new shape, and our batches' shapes keep changing.
    torch.backends.cuda.enable_cudnn_sdp(False)


def is_broken() -> bool:
    """After some errors, every later call in this process fails too."""
    try:
        torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False
