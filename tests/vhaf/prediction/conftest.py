import pytest

import vhaf
from tests.vhaf.prediction.cases import save_untrained, support_rows


@pytest.fixture(scope="session", params=["vhaf", "proto-slwla"])
def model(request, tiny_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    return vhaf.load(save_untrained(tiny_bert, folder, model=request.param, max_tokens=30))


@pytest.fixture(scope="session")
def classifier(model):
    return model.with_support(support_rows(4, 2, 3))
