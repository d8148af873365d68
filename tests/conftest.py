import os
from pathlib import Path

import pytest

os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    MLFLOW_DISABLE_TELEMETRY="true",
    HF_HUB_DISABLE_TELEMETRY="1",
    ORT_DISABLE_TELEMETRY="1",
    TOKENIZERS_PARALLELISM="false",
)
if "PYTEST_XDIST_WORKER" in os.environ:  # the other process has the other core
    os.environ.setdefault("OMP_NUM_THREADS", "1")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test sees the user's own searches or MLflow."""
    for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS", "VHAF_STUDY", "VHAF_STORAGE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("VHAF_HOME", str(tmp_path / "vhaf-home"))
    return tmp_path / "vhaf-home"


@pytest.fixture(scope="session")
def shared():
    """The folder with real data (`data/`) and KubeRay's definitions (`schemas/`)."""
    if not os.environ.get("VHAF_TEST_FILES"):
        pytest.skip("VHAF_TEST_FILES is not set")
    return Path(os.environ["VHAF_TEST_FILES"]).resolve()


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """A real two-layer BERT with a masked-language-model head, random weights and the sample's words."""
    import re

    import torch
    import transformers

    from vhaf.data.dataset import SAMPLE

    text = " ".join(path.read_text(encoding="utf-8") for path in sorted(SAMPLE.glob("*.jsonl"))).lower()
    words = sorted(set(re.findall(r"[a-z]+|[^\sa-z]", f"{text} it is about and its synonym")))
    vocabulary = {
        word: index for index, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])
    }
    config = transformers.BertConfig(
        vocab_size=len(vocabulary),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=128,
    )
    folder = tmp_path_factory.mktemp("tiny-bert")
    torch.manual_seed(0)
    transformers.BertForMaskedLM(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def cached_model():
    """Finds a real model in the Hugging Face cache. Tests download nothing, so without it they skip."""
    from vhaf.encoder.source import resolve
    from vhaf.errors import InputError

    def find(name):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
            try:
                return resolve(name)
            except InputError:
                pytest.skip(f"{name} is not in the Hugging Face cache")

    return find


@pytest.fixture(scope="session")
def fitted_model(tmp_path_factory, tiny_bert):
    """A model folder that knows the keyword task's classes. Read only."""
    from tests.vhaf.training.cases import keyword_rows, save_trained

    return save_trained(tiny_bert, tmp_path_factory.mktemp("fitted"), keyword_rows(300))


@pytest.fixture(scope="session")
def judging_model(tmp_path_factory, tiny_bert):
    """One that has also learnt polarity. Read only."""
    from tests.vhaf.training.cases import judged_rows, save_trained

    folder = tmp_path_factory.mktemp("judging")
    return save_trained(tiny_bert, folder, judged_rows(300), 100, polarity_weight=1, joining=0)
