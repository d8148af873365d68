import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from sentencepiece import SentencePieceTrainer

import vhaf
from tests.vhaf.families import PACKED, STOCK, tiny_network
from tests.vhaf.helpers import METHODS, sentences
from tests.vhaf.prediction.cases import save_untrained, score_table, support_rows
from tests.vhaf.training.cases import keyword_rows, save_trained
from vhaf.errors import InputError, NotExportable
from vhaf.models import FEW_SHOT_HEADS
from vhaf.prediction.classifier import parts_of
from vhaf.prediction.evidence import TorchDecider
from vhaf.prediction.export.recipe import ClassifierRecipe
from vhaf.prediction.export.runtime import OnnxDecider

TEXTS = [*sentences(20), "fit", "", " ".join(sentences(9))]
NOT_EXPORTABLE = set()
SUPPORT = {"examples": support_rows(3, 1, 2)}


def engine(classifier):
    return type(parts_of(classifier)[0][0])


def assert_same(recipe, folder):
    recipe.export(folder)
    found, expected = ClassifierRecipe(folder).fastest(exact=True), recipe.fastest(exact=True)
    assert (engine(found), engine(expected)) == (OnnxDecider, TorchDecider)
    assert found.thresholds == expected.thresholds
    np.testing.assert_allclose(
        score_table(found.predict(TEXTS)), score_table(expected.predict(TEXTS)), atol=2e-3
    )


@pytest.mark.parametrize("method", [*FEW_SHOT_HEADS, "vhaf-refined", "proto-slwla-refined"])
def test_every_method_scores_the_same_as_onnx(method, tiny_bert, tmp_path):
    assert_same(
        ClassifierRecipe(save_untrained(tiny_bert, tmp_path / "m", **METHODS[method]), SUPPORT),
        tmp_path / "e",
    )


@pytest.mark.parametrize("family", [*PACKED[1:], *STOCK])
def test_every_family_scores_the_same_on_the_fastest_path(family, tiny_bert, tmp_path):
    encoder = tiny_network(family, tiny_bert, tmp_path / family).folder
    recipe = ClassifierRecipe(save_untrained(encoder, tmp_path / "m", model="prototypical"), SUPPORT)
    if family in NOT_EXPORTABLE:
        with pytest.raises(NotExportable):
            recipe.export(tmp_path / "export")
        assert engine(recipe.fastest()) is TorchDecider
        return
    found, expected = (recipe.fastest(exact=each) for each in (False, True))
    assert engine(found) is OnnxDecider
    np.testing.assert_allclose(*(score_table(each.predict(TEXTS)) for each in (found, expected)), atol=2e-3)


@pytest.mark.parametrize("model", ["class-vectors-tied", "vhaf"])
def test_own_classes_score_the_same_as_onnx(model, tiny_bert, tmp_path):
    folder = save_trained(tiny_bert, tmp_path / "m", keyword_rows(60), 2, model=model)
    assert_same(ClassifierRecipe(folder), tmp_path / "export")


def test_own_and_added_classes_are_one_graph_that_needs_only_two_libraries(fitted_model, tmp_path):
    assert_same(ClassifierRecipe(fitted_model, SUPPORT, recall=0.9), tmp_path / "export")
    script = """
import json, sys
import onnxruntime, tokenizers
texts = tokenizers.Tokenizer.from_file("tokenizer.json").encode_batch(["the price was so", "so screen"])
inputs = {"input_ids": [one.ids for one in texts], "attention_mask": [one.attention_mask for one in texts]}
print(json.dumps(onnxruntime.InferenceSession("model.onnx").run(None, inputs)[0].tolist()))"""
    scores = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "export"))
    expected = vhaf.load(fitted_model).with_support(**SUPPORT).predict(["the price was so", "so screen"])
    np.testing.assert_allclose(scores, score_table(expected), atol=2e-3)


def test_a_prepared_classifier_starts_without_pytorch(fitted_model, tmp_path):
    ClassifierRecipe(fitted_model).fastest()
    (tmp_path / "in.txt").write_text("the price was so")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "tuning",
        "predict",
        fitted_model,
        tmp_path / "in.txt",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout.startswith("cost")
    assert imported & {"onnxruntime", "torch", "transformers", "ray", "mlflow", "sklearn"} == {"onnxruntime"}


def test_a_damaged_cache_entry_is_made_anew_and_a_damaged_export_is_named(fitted_model, tmp_path):
    recipe = ClassifierRecipe(fitted_model)
    cached = recipe.graph()
    for graph in cached.glob("*.onnx"):
        graph.write_bytes(b"cut")
    with pytest.raises(InputError, match="is damaged"):
        ClassifierRecipe(shutil.copytree(cached, tmp_path / "copy")).fastest()
    assert next(recipe.fastest().predict(["the price was so"])).labels == ["cost"]


def test_the_cache_tells_apart_class_names_and_library_versions(fitted_model, tmp_path, monkeypatch):
    renamed = shutil.copytree(fitted_model, tmp_path / "renamed")
    (renamed / "model.json").write_text((renamed / "model.json").read_text().replace('"display"', '"screen"'))
    assert [ClassifierRecipe(each).fastest().classes[-1] for each in (fitted_model, renamed)] == [
        "display",
        "screen",
    ]
    before = ClassifierRecipe(renamed).graph()
    monkeypatch.setattr("vhaf.prediction.export.recipe.version", lambda name: "0")
    assert ClassifierRecipe(renamed).graph() not in (None, before)


def test_a_full_disk_is_not_remembered(fitted_model):
    script = """
import pathlib, resource, sys
from vhaf.prediction.export.recipe import ClassifierRecipe
recipe, (soft, hard) = ClassifierRecipe(pathlib.Path(sys.argv[1])), resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, hard))  # only the graph is larger
assert recipe.graph() is None
resource.setrlimit(resource.RLIMIT_FSIZE, (soft, hard))
assert recipe.graph()"""
    subprocess.run([sys.executable, "-c", script, fitted_model], check=True)


@pytest.mark.parametrize("family", ["electra", "albert"])
def test_an_encoder_with_narrow_embeddings_fits_own_classes_and_takes_new_ones(family, tiny_bert, tmp_path):
    encoder = tiny_network(family, tiny_bert, tmp_path / family).folder
    recipe = ClassifierRecipe(save_trained(encoder, tmp_path / "m", keyword_rows(60), 2), SUPPORT)
    assert_same(recipe, tmp_path / "export")
    (found,) = recipe.fastest(explain=True).predict(["the price was so"], True, threshold=0)
    assert len(found.explanation) == 6


def test_a_sentencepiece_tokenizer_loads_and_is_exported(tiny_bert, tmp_path):
    encoder = tiny_network("albert", tiny_bert, tmp_path / "albert").folder
    for path in encoder.glob("tokenizer*"):
        path.unlink()
    with (encoder / "spiece.model").open("wb") as file:
        SentencePieceTrainer.train(
            sentence_iterator=iter(sentences(200)), model_writer=file, vocab_size=120, pad_id=0, unk_id=1,
            bos_id=-1, eos_id=-1, control_symbols=["[CLS]", "[SEP]", "[MASK]"], minloglevel=2,
        )  # fmt: skip
    assert_same(ClassifierRecipe(save_untrained(encoder, tmp_path / "m"), SUPPORT), tmp_path / "export")


def test_a_prefix_is_read_before_each_text_and_explains_nothing(tiny_bert, tmp_path):
    plain, prefixed = (
        ClassifierRecipe(save_untrained(tiny_bert, tmp_path / f"m{len(prefix)}", prefix=prefix), SUPPORT)
        for prefix in ("", "price size ")
    )
    assert_same(prefixed, tmp_path / "export")
    texts = [row["text"] for row in SUPPORT["examples"]]
    before, after = (list(each.fastest(explain=True).predict(texts, True)) for each in (plain, prefixed))
    assert not np.allclose(score_table(before), score_table(after), atol=1e-3)
    for found in after:
        words = {word["word"] for own in found.explanation.values() for word in own}
        assert words and words <= set(re.findall(r"\w+", found.text))
