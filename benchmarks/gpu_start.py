"""The first stage of `make gpu`: it runs a kernel, and saves an encoder for the stages after it."""

import argparse
import re
import sys
from pathlib import Path

import torch
import transformers
from joblib import cpu_count
from random_inputs import E5_SMALL, save_random_bert

from vhaf.compute import gpu
from vhaf.compute.hardware import Hardware
from vhaf.data.dataset import SAMPLE

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder", type=Path, help="the folder to save it in")
    parser.add_argument("--cpu", action="store_true")
    options = parser.parse_args()
    if not options.cpu and (problem := gpu.problem()):
        sys.exit(f"{problem}. To rehearse without a GPU: make gpu ARGS=--cpu")
    hardware = Hardware.detect(allow_gpu=not options.cpu)
    versions = f"PyTorch {torch.__version__}, transformers {transformers.__version__}"
    print(f"{hardware.device_name} in {hardware.precision}, {cpu_count()} cores, {versions}")
    text = " ".join(path.read_text(encoding="utf-8") for path in SAMPLE.glob("*.jsonl")).lower()
    save_random_bert(options.encoder, sorted(set(re.findall(r"[a-z]+|[^\sa-z]", text))), **E5_SMALL)
