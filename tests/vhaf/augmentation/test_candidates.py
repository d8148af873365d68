import pytest
import torch
import transformers
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from tests.vhaf.families import tiny_network
from tests.vhaf.helpers import CPU, CPU_BF16, MINILM, sentences
from vhaf.augmentation.candidates import CandidateModel, Prompt
from vhaf.encoder.source import resolve
from vhaf.errors import InputError
from vhaf.models.config import BERT_BASE, MAX_LABEL_WORDS

PROMPTS = [Prompt(sentence, "seat comfort") for sentence in sentences(8)]


@pytest.fixture(scope="module")
def model(tiny_bert):
    return CandidateModel(resolve(str(tiny_bert)), CPU)


@pytest.fixture(scope="module")
def tokenizer(tiny_bert):
    return transformers.AutoTokenizer.from_pretrained(tiny_bert)


def words(candidates):
    return [word for word, _ in candidates]


def test_bert_base_finds_the_papers_words(cached_model):
    expected = {  # from the paper's Table 2
        Prompt("We circled the lot for ages before a spot opened up.", "parking"): {"cars", "traffic"},
        Prompt("I lost fifty dollars at the slot machines.", "entertainment casino"): {"gambling", "vegas"},
        Prompt("The pasta was tasty and the portions were huge.", "food food"): {"eat"},
    }
    found = CandidateModel(cached_model(BERT_BASE), CPU)(list(expected))
    for (prompt, wanted), candidates in zip(expected.items(), found, strict=True):
        assert wanted <= set(words(candidates))
        assert not set(prompt.label.split()) & set(words(candidates))


def test_minilm_is_refused_for_its_missing_head(cached_model):
    with pytest.raises(InputError, match="no masked-language-model head"):
        CandidateModel(cached_model(MINILM), CPU)


@pytest.mark.parametrize("family", ["bert", "roberta", "distilbert"])
def test_probabilities_are_the_stock_models_at_the_mask(family, tiny_bert, tokenizer, tmp_path):
    source = tiny_network(family, tiny_bert, tmp_path, transformers.AutoModelForMaskedLM)
    network = transformers.AutoModelForMaskedLM.from_pretrained(tmp_path)
    for prompt, candidates in zip(PROMPTS, CandidateModel(source, CPU)(PROMPTS), strict=True):
        text = f"{prompt.sentence.removesuffix('.')}. It is about seat comfort, and its synonym is [MASK]."
        ids = torch.tensor([tokenizer(text)["input_ids"]])
        stock = network(ids).logits[ids == tokenizer.mask_token_id][0].softmax(-1)
        expected = stock[tokenizer.convert_tokens_to_ids(words(candidates))].tolist()
        assert [probability for _, probability in candidates] == pytest.approx(expected, rel=1e-4)
        assert expected == sorted(expected, reverse=True)


def test_only_whole_content_words_are_offered(model, monkeypatch):
    monkeypatch.setattr("vhaf.augmentation.candidates.MAX_LABEL_WORDS", 10**6)
    (offered,) = map(words, model(PROMPTS[:1]))
    assert len(offered) > 1000
    assert all(word.isalpha() and len(word) > 1 for word in offered)
    assert not {"seat", "comfort", "mask", *ENGLISH_STOP_WORDS} & set(offered)


def test_word_pieces_are_not_offered(tmp_path):
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "park", "##ing", "car"]
    transformers.BertTokenizer(vocab={token: n for n, token in enumerate(tokens)}).save_pretrained(
        tmp_path / "t"
    )
    source = tiny_network("bert", tmp_path / "t", tmp_path / "model", transformers.AutoModelForMaskedLM)
    assert sorted(words(CandidateModel(source, CPU)([Prompt("car", "lot")])[0])) == ["car", "park"]


def test_the_labels_own_words_make_room_for_others(model):
    label = " ".join(words(model([Prompt("good", "it")])[0])).upper()
    (candidates,) = model([Prompt("good", label)])
    assert len(candidates) == MAX_LABEL_WORDS
    assert not set(label.lower().split()) & set(words(candidates))


@pytest.mark.parametrize("label", ["seat", "seat " * 500], ids=["short label", "long label"])
def test_the_template_is_never_truncated(model, tokenizer, label):
    ids = model.token_ids(Prompt("good " * 500, label))
    text = " ".join(tokenizer.convert_ids_to_tokens(ids.tolist()))
    assert len(ids) <= 128
    assert text.startswith("[CLS] good good")
    assert "good . it is about seat" in text
    assert text.endswith("seat , and its synonym is [MASK] . [SEP]")


def test_a_mask_in_the_sentence_is_text(model, tokenizer):
    assert model.token_ids(Prompt("a [MASK] here", "[MASK]")).tolist().count(tokenizer.mask_token_id) == 1


@pytest.mark.parametrize("hardware", [CPU, CPU_BF16], ids=str)
def test_candidates_do_not_depend_on_the_other_prompts(tiny_bert, tmp_path, hardware):
    model = CandidateModel(
        tiny_network("bert", tiny_bert, tmp_path, transformers.AutoModelForMaskedLM), hardware
    )
    prompts = [Prompt(sentence[:12], "seat") for sentence in sentences(30)]
    for prompt, together in zip(prompts, model(prompts), strict=True):
        assert dict(model([prompt])[0]) == pytest.approx(dict(together), rel=2e-5)
