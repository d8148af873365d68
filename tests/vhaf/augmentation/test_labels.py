from dataclasses import replace

import numpy as np
import pytest

from vhaf.augmentation.candidates import Prompt
from vhaf.augmentation.labels import LabelWriter, plain_name, vote
from vhaf.data.corpus import Corpus, Row
from vhaf.data.episodes import SupportSet

SUPPORT = SupportSet(["food_taste", "room"], ["yum 0", "bed 0"], np.arange(2), np.eye(2, dtype=bool))
CLASS_OF = {"yum 0": "food_taste", "salt 1": "food_taste", "salt 2": "food_taste", "bed 0": "room"}
CORPUS = Corpus.from_rows(Row(text, [name], [name]) for text, name in CLASS_OF.items())


@pytest.fixture
def asked():
    return []


@pytest.fixture
def writer(asked):
    """Its language model answers with the sentence's first word, then "more"."""

    def find(prompts):
        asked.extend(prompts)
        return {prompt: [(prompt.sentence.split()[0], 0.5), ("more", 0.1)] for prompt in prompts}

    return lambda m=0, label_words_from="support": LabelWriter(m, label_words_from, None, find)


@pytest.mark.parametrize(
    ("name", "text"), [("a_b", "a b"), ("FOOD#QUALITY", "FOOD QUALITY"), ("a/_b", "a b"), ("_", "_")]
)
def test_separators_become_spaces(name, text):
    assert plain_name(name) == text


def test_a_description_replaces_the_name(writer):
    assert writer()([replace(SUPPORT, descriptions={"room": "a_bed"})]) == [["food taste", "a_bed"]]


def test_votes_count_before_probability():
    assert vote([[("car", 0.1)], [("car", 0.1)], [("bus", 0.9)]], 1) == ["car"]


def test_a_sentence_votes_for_its_first_m_words_only():
    ballots = [[("car", 0.5), ("road", 0.4)], [("bus", 0.6), ("road", 0.3)]]
    assert vote(ballots, 1) == ["bus"]
    assert vote(ballots, 2) == ["road", "bus"]


@pytest.mark.parametrize("order", [1, -1])
def test_ties_go_to_the_summed_probability_and_then_the_alphabet(order):
    assert vote([[("bus", 0.2)], [("car", 0.3)]][::order], 1) == ["car"]
    assert vote([[("bus", 0.2)], [("car", 0.2)]][::order], 1) == ["bus"]


def test_m_of_zero_needs_no_language_model(writer, asked):
    assert writer(m=0)([SUPPORT], CORPUS) == [["food taste", "room"]]
    assert asked == []


def test_by_default_only_support_sentences_are_read(writer, asked):
    assert writer(m=2)([SUPPORT], CORPUS) == [["food taste yum more", "room bed more"]]
    assert set(asked) == {Prompt("yum 0", "food taste"), Prompt("bed 0", "room")}


def test_the_papers_way_reads_all_of_a_classs_sentences(writer):
    assert writer(m=1, label_words_from="query")([SUPPORT], CORPUS) == [["food taste salt", "room bed"]]


def test_without_a_corpus_the_papers_way_falls_back_to_the_support_set(writer):
    assert writer(m=1, label_words_from="query")([SUPPORT]) == [["food taste yum", "room bed"]]


def test_the_papers_way_reads_a_class_once_however_many_episodes_have_it(writer, monkeypatch):
    reads, texts = [], Corpus.texts
    monkeypatch.setattr(Corpus, "texts", lambda self, rows: reads.append(rows) or texts(self, rows))
    swapped = replace(SUPPORT, classes=SUPPORT.classes[::-1])
    found = writer(m=1, label_words_from="query")([SUPPORT, swapped] * 5, CORPUS)
    assert found == [["food taste salt", "room bed"], ["room bed", "food taste salt"]] * 5
    assert len(reads) == 2


def test_each_support_set_chooses_its_own_words(writer):
    other = replace(SUPPORT, texts=["salt 1", "bed 0"])
    assert [texts[0] for texts in writer(m=1)([SUPPORT, other])] == ["food taste yum", "food taste salt"]


def test_a_prompt_is_computed_once(writer, asked):
    write = writer(m=1)
    assert write([SUPPORT, SUPPORT]) == write([SUPPORT]) * 2 == [["food taste yum", "room bed"]] * 2
    assert len(asked) == 2


def test_a_corpus_votes_once_for_each_class(writer, monkeypatch):
    write = writer(m=1, label_words_from="query")
    first = write([SUPPORT], CORPUS)
    monkeypatch.setattr(Corpus, "texts", lambda *_: pytest.fail("it read the class again"))
    assert write([SUPPORT], CORPUS) == first
