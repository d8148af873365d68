import pytest

from tests.vhaf.helpers import MINILM, sentences
from vhaf.encoder.vocabulary import MULTILINGUAL, misfit, plain_tokenizer

FOREIGN = {
    "German": ["Der Akku hält leider nur einen halben Tag.", "Die Lieferung kam viel zu spät an."],
    "Chinese": ["电池只能用半天，充电也很慢。", "快递送得太晚了，包装也坏了。"],
    "Russian": ["Батарея держит только полдня.", "Доставка сильно опоздала."],
    "Spanish": ["La batería solo dura medio día.", "El paquete llegó tarde y estaba dañado."],
}


@pytest.fixture(scope="module")
def tokenizer(cached_model):
    return plain_tokenizer(str(cached_model(MINILM).folder))


@pytest.mark.parametrize("language", FOREIGN)
def test_another_language_is_noticed_and_an_encoder_for_it_is_named(tokenizer, language):
    assert f"--set encoder={MULTILINGUAL}" in misfit(FOREIGN[language], MINILM, tokenizer)


@pytest.mark.parametrize("texts", [sentences(200), ["12:30", "😀 4.5/5"]], ids=["English", "no words"])
def test_nothing_is_said_where_it_fits(tokenizer, texts):
    assert misfit(texts, MINILM, tokenizer) is None
