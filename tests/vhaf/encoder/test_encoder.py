import pytest
import torch
import transformers
from torch.testing import assert_close

from tests.vhaf.families import PACKED, STOCK, tiny_network
from tests.vhaf.helpers import CPU, CPU_BF16, MINILM, sentences
from vhaf.compute.hardware import Hardware
from vhaf.encoder import packed
from vhaf.encoder.cache import EncoderCache
from vhaf.encoder.encoder import Encoder
from vhaf.encoder.layout import ScatteredLayout
from vhaf.encoder.pretrained import layers_of, load_encoder
from vhaf.encoder.source import resolve
from vhaf.errors import InputError
from vhaf.models.config import EpisodeParams

TEXTS = ["good", *sentences(12)]


def build(source, hardware=CPU, cache=None, **params):
    params = EpisodeParams(encoder=source.name, **{"frozen_layers": 1} | params)
    return Encoder(load_encoder(source, hardware.device), params, hardware, cache)


def states(encoder, texts=TEXTS):
    """[tokens, D], one sentence after another."""
    tokens = encoder(texts).tokens([texts])
    return tokens.states_BITD[tokens.mask_BIT]


def stock_states(encoder, texts=TEXTS):
    """The same from transformers' own forward pass, one sentence at a time."""
    network = encoder.network.encoder if encoder.network.config.model_type == "t5" else encoder.network
    special = encoder.params.special_tokens
    ids = encoder.pretrained.tokenizer(texts, add_special_tokens=special)["input_ids"]
    return torch.cat([network(input_ids=torch.tensor([row], device=network.device))[0][0] for row in ids])


def assert_equals_stock(encoder, texts=TEXTS):
    ours, stock = states(encoder, texts), stock_states(encoder, texts)
    assert_close(ours, stock, atol=2e-5, rtol=1e-4)
    torch.manual_seed(0)
    direction = torch.randn_like(ours) / len(ours)
    weights = [weight for weight in encoder.parameters() if weight.requires_grad]
    found, expected = (torch.autograd.grad(output, weights, direction) for output in (ours, stock))
    assert_close(found, expected, atol=2e-5, rtol=1e-3)


@pytest.fixture(scope="module", params=PACKED + STOCK)
def family(request, tiny_bert, tmp_path_factory):
    return request.param, tiny_network(request.param, tiny_bert, tmp_path_factory.mktemp(request.param))


@pytest.fixture(scope="module")
def bert(tiny_bert):
    return resolve(str(tiny_bert))


@pytest.fixture
def frozen_runs(monkeypatch):
    """The sentences that reach the embeddings, as tuples of token ids."""
    seen, embed = [], packed.embed

    def spy(network, batch, hardware):
        seen.extend(tuple(ids) for ids in batch)
        return embed(network, batch, hardware)

    monkeypatch.setattr(packed, "embed", spy)
    return seen


@pytest.mark.parametrize(("frozen_layers", "special_tokens"), [(0, True), (2, False)])
def test_outputs_and_gradients_equal_the_stock_forward(family, frozen_layers, special_tokens):
    name, source = family
    encoder = build(source, frozen_layers=frozen_layers, special_tokens=special_tokens)
    assert packed.supports(encoder.network) == (name in PACKED)
    assert_equals_stock(encoder)


def test_real_minilm_equals_its_stock_forward(cached_model):
    assert_equals_stock(build(cached_model(MINILM), frozen_layers=3, special_tokens=True), TEXTS[:6])


def test_sentences_in_several_batches_equal_the_stock_forward(bert, monkeypatch):
    monkeypatch.setattr(Encoder, "_batch_tokens", lambda _: 30)
    assert_equals_stock(build(bert))


@pytest.mark.parametrize("name", ["bert", "mpnet"])
def test_a_gpus_way_through_the_layers_gives_the_same_on_the_cpu(name, tiny_bert, tmp_path, monkeypatch):
    source = tiny_network(name, tiny_bert, tmp_path)
    reduced = states(build(source, CPU_BF16, frozen_layers=0))
    monkeypatch.setitem(packed._LAYERS_CAST_AT_ONCE, True, 2)
    assert torch.equal(states(build(source, CPU_BF16, frozen_layers=0)), reduced)
    monkeypatch.setattr(packed, "layout_for", lambda *given, **_: ScatteredLayout(*given[:3], like=given[3]))
    assert_equals_stock(build(source, frozen_layers=0))


def test_only_the_layers_above_the_frozen_ones_train(family):
    network = build(family[1], frozen_layers=2).network
    trained = {name for name, weight in network.named_parameters() if weight.requires_grad}
    top = {
        name for name, _ in network.named_parameters() if ".2." in name and not name.startswith("decoder.")
    }
    assert trained == top != set()


def test_trained_layers_use_dropout_in_training_only(family):
    encoder = build(family[1])
    assert torch.equal(states(encoder), states(encoder))
    encoder.train()
    assert not torch.equal(states(encoder), states(encoder))


@pytest.mark.parametrize("frozen_dropout", [False, True])
def test_frozen_layers_use_dropout_only_when_asked(family, frozen_dropout):
    encoder = build(family[1], cache=EncoderCache(1), frozen_layers=3, frozen_dropout=frozen_dropout)
    before = states(encoder)
    assert torch.equal(states(encoder.train()), before) != frozen_dropout
    assert torch.equal(states(encoder.eval()), before)


def test_bfloat16_stays_close_to_float32(family):
    exact, reduced = (states(build(family[1], hardware)) for hardware in (CPU, CPU_BF16))
    assert reduced.dtype == torch.float32
    assert 0 < (reduced - exact).norm() / exact.norm() < 0.05


def test_the_longest_sentence_that_is_allowed_can_be_encoded(family):
    limit = min(load_encoder(family[1], CPU.device).token_limit, 1024)
    assert len(states(build(family[1], max_tokens=limit), ["good " * 2000])) == limit


def test_training_noise_is_as_large_as_the_stock_forwards(bert):
    encoder = build(bert, frozen_layers=0)
    clean = states(encoder)
    torch.manual_seed(0)
    encoder.train()
    ours, stock = ((run(encoder) - clean).std().item() for run in (states, stock_states))
    assert ours == pytest.approx(stock, rel=0.15)


def test_a_t5_encoder_saved_without_its_decoder_works(tiny_bert, tmp_path):
    encoder = build(tiny_network("t5", tiny_bert, tmp_path, transformers.AutoModelForTextEncoding))
    assert_equals_stock(encoder)


def test_truncation_keeps_the_special_tokens(bert):
    encoder = build(bert, special_tokens=True, max_tokens=4)
    (ids,) = encoder.tokenise(["it is about it"])
    assert encoder.pretrained.tokenizer.convert_ids_to_tokens(ids.tolist()) == ["[CLS]", "it", "is", "[SEP]"]


def test_a_special_token_in_a_sentence_is_text(bert):
    encoder = build(bert)
    assert encoder.pretrained.tokenizer.sep_token_id not in encoder.tokenise(["it [SEP] is"])[0]


@pytest.mark.parametrize("text", ["", "\u200b"])
def test_a_sentence_without_tokens_gets_one(bert, text):
    assert states(build(bert), [text]).shape == (1, 32)


@pytest.mark.parametrize(
    ("params", "message"),
    [({"frozen_layers": 3}, "frozen_layers: 3 .* 2 layers"), ({"max_tokens": 129}, "max_tokens: 129 .* 128")],
)
def test_settings_beyond_the_encoder_are_refused(bert, params, message):
    with pytest.raises(InputError, match=message):
        build(bert, **params)


def test_frozen_weights_are_shared_and_trained_ones_copied(bert):
    encoder = build(bert)
    ours, originals = layers_of(encoder.network), layers_of(encoder.pretrained.network)
    shared = [a.output.dense.weight is b.output.dense.weight for a, b in zip(ours, originals, strict=True)]
    assert shared == [True, False]


def test_a_repeated_sentence_is_encoded_once(bert, frozen_runs):
    build(bert)(TEXTS * 3)
    assert len(frozen_runs) == len(TEXTS)


def test_a_later_encoder_reuses_the_cache(bert, frozen_runs):
    cache = EncoderCache(1)
    build(bert, cache=cache)(TEXTS[:8])
    build(bert, cache=cache, lr=0.1).train()(TEXTS)
    assert len(frozen_runs) == len(TEXTS)


@pytest.mark.parametrize("hardware", [CPU, CPU_BF16], ids=str)
@pytest.mark.parametrize("real", [False, True], ids=["tiny", "minilm"])
def test_a_hit_equals_a_miss_to_the_last_bit(bert, cached_model, real, hardware):
    source, texts = cached_model(MINILM) if real else bert, TEXTS[:6]
    warm = build(source, hardware, EncoderCache(1))
    for batch in (texts[:1], texts[1:2], sentences(30)):
        warm(batch)
    assert torch.equal(states(warm, texts), states(build(source, hardware, EncoderCache(0)), texts))


@pytest.mark.parametrize(
    "change",
    [{"frozen_layers": 2}, {"special_tokens": True}, {"max_tokens": 5}, {"hardware": CPU_BF16}],
    ids=lambda change: next(iter(change)),
)
def test_other_settings_never_get_these_entries(bert, change):
    cache = EncoderCache(1)
    build(bert, cache=cache)(TEXTS)
    warm, fresh = (states(build(bert, cache=each, **change)) for each in (cache, EncoderCache(0)))
    assert torch.equal(warm, fresh)


def test_other_weights_in_the_same_folder_never_get_these_entries(tiny_bert, tmp_path):
    cache = EncoderCache(1)
    before = states(build(tiny_network("bert", tiny_bert, tmp_path), cache=cache))
    replaced = tiny_network("roberta", tiny_bert, tmp_path)
    after = states(build(replaced, cache=cache))
    assert not torch.equal(after, before)
    assert torch.equal(after, states(build(replaced, cache=EncoderCache(0))))


@pytest.mark.gpu
class TestOnCuda:
    def test_float32_equals_the_stock_forward(self, family):
        assert_equals_stock(build(family[1], Hardware.detect("float32")))

    def test_bfloat16_stays_close_to_the_cpu(self, family):
        exact, reduced = states(build(family[1])), states(build(family[1], Hardware.detect("bfloat16")))
        assert (reduced.cpu() - exact).norm() / exact.norm() < 0.05
