"""What can be known of the GPU path without a GPU."""

import pytest
import torch

from benchmarks.simulated_gpu import META, simulated_gpu
from tests.vhaf.helpers import METHODS, build_detector, sampler
from tests.vhaf.training.cases import KEYWORDS, keyword_rows, row_trainer
from vhaf.data.rows import Rows
from vhaf.encoder.cache import EncoderCache
from vhaf.metrics.evaluation import batch_size_for
from vhaf.training.batches import EpisodeBatches
from vhaf.training.trainer import Trainer


def waits_of(work, gpu):
    before = gpu.waits
    work()
    return gpu.waits - before


@pytest.mark.parametrize("method", METHODS)
def test_the_host_waits_twice_in_training_and_thrice_for_each_validation_batch(tiny_bert, method):
    validation = sampler("val").first(3)
    with simulated_gpu() as gpu:
        params = METHODS[method] | {"averaging": 4}
        trainer = Trainer(
            build_detector(tiny_bert, params, hardware=META, cache=EncoderCache(1)), EpisodeBatches(sampler())
        )
        assert waits_of(lambda: trainer.train(3), gpu) == 2
        assert batch_size_for(trainer.detector, validation[0]) >= 3
        assert waits_of(lambda: trainer.validate(validation), gpu) == 3


@pytest.mark.parametrize("model", ["class-vectors", "vhaf", "proto-slwla"])
def test_the_host_waits_twice_in_training_on_rows(tiny_bert, model):
    with simulated_gpu() as gpu:
        trainer, _ = row_trainer(tiny_bert, Rows.of(keyword_rows(40), list(KEYWORDS)), META, model=model)
        assert waits_of(lambda: trainer.train(3), gpu) == 2


def test_a_long_sentence_among_short_ones_costs_only_its_own_memory(tiny_bert):
    short = [f"seat {number}" for number in range(4000)]

    def peak(texts):
        with simulated_gpu() as gpu, torch.no_grad():
            build_detector(tiny_bert, hardware=META).encoder(texts)
        return gpu.peak

    assert peak([*short, "seat " * 100]) < 1.2 * peak(short)


def test_pieces_hold_a_fraction_of_the_activations(tiny_bert):
    def peak(hardware):
        with simulated_gpu() as gpu:
            encoder = build_detector(tiny_bert, {"frozen_layers": 0}, hardware=hardware).encoder.train()
            texts = [f"{'seat ' * 60}{number}" for number in range(64)]
            encoder(texts).tokens([texts[:1]]).states_BITD.sum().backward()
        return gpu.peak

    assert peak(META) > 2 * peak(META.after_running_out(1)) > 2 * peak(META.after_running_out(2))
