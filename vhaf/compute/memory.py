"""How much of a device's memory a process has, uses and may use."""

import ctypes
import platform
import resource
import sys

import psutil
import torch

from vhaf.compute.hardware import Hardware

CONTEXT_BYTES = 0.6e9  # that CUDA and its libraries take for each process, outside PyTorch's count
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def total_bytes(hardware: Hardware) -> int:
    return torch.cuda.mem_get_info()[1] if hardware.is_gpu else psutil.virtual_memory().total


def peak_bytes(hardware: Hardware) -> int:
    """Since the process began: of PyTorch's tensors on a GPU, and of everything on the CPU."""
    if hardware.is_gpu:
        return torch.cuda.max_memory_allocated()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def keep_to_share(hardware: Hardware, share: float) -> None:
    """Ray only counts shares of a GPU. Without this, a greedy trial would make its neighbours run out."""
    if hardware.is_gpu and share < 1:
        torch.cuda.set_per_process_memory_fraction(max(share - CONTEXT_BYTES / total_bytes(hardware), 0))


def keep_freed_memory() -> None:
    """Or glibc gives each batch's memory back, and the next spends a tenth of its time in page faults."""
    if platform.libc_ver()[0] == "glibc":
        set_option = ctypes.CDLL(None).mallopt
        set_option(_M_TRIM_THRESHOLD, 2**30)
        set_option(_M_MMAP_THRESHOLD, 2**25)  # as high as it would rise, had no option been set


def has_run_out(error: BaseException) -> bool:
    signs = ("out of memory", "can't allocate memory", "_STATUS_ALLOC_FAILED")
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
        sign in str(error) for sign in signs
    )
