import pytest

from tests.vhaf.helpers import MINILM, sentences
from tests.vhaf.scripts import REVIEWS, UNSPACED
from vhaf.encoder.reader import TextReader
from vhaf.encoder.vocabulary import MULTILINGUAL, misfit, plain_tokenizer
from vhaf.prediction.junk import is_junk

E5 = "intfloat/e5-small-v2"


@pytest.fixture(scope="module", params=[MINILM, E5, MULTILINGUAL], ids=["MiniLM", "E5", "multilingual"])
def encoder(request, cached_model):
    return request.param, plain_tokenizer(str(cached_model(request.param).folder))


@pytest.mark.parametrize("language", REVIEWS)
def test_another_language_is_noticed_and_the_encoder_that_is_named_for_it_fits(encoder, language):
    warning = misfit(REVIEWS[language], *encoder)
    assert warning is None if encoder[0] == MULTILINGUAL else f"--set encoder={MULTILINGUAL}" in warning


@pytest.mark.parametrize("texts", [sentences(200), ["12:30", "😀 4.5/5"]], ids=["English", "no words"])
def test_nothing_is_said_where_it_fits(encoder, texts):
    assert misfit(texts, *encoder) is None


@pytest.mark.parametrize("language", REVIEWS)
def test_no_review_is_junk_and_its_explanation_has_whole_words(encoder, language):
    reader = TextReader(encoder[1], 128, True, "query: ")
    for text in REVIEWS[language]:
        assert not is_junk(text, reader)
        found = {text[slice(*span)].strip(" .।።") for span in reader.word_spans(text) if span} - {""}
        if language not in UNSPACED:
            assert found == set(text[:-1].split())
        elif encoder[0] == MULTILINGUAL:
            assert len(found) > 3
