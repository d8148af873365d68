import numpy as np
import pytest

from tests.vhaf.helpers import sample
from vhaf.data.corpus import Corpus, Row
from vhaf.data.episodes import EpisodeSampler, EpisodeShape
from vhaf.errors import InputError

SHAPE = EpisodeShape(ways=4, shots=3, queries=2)


def random_rows(seed):
    """Six classes that overlap heavily. Some sentences carry a label that they are no example of."""
    generator = np.random.default_rng(seed)
    rows = []
    for number in range(60):
        labels = [f"c{c}" for c in range(6) if c == number % 6 or generator.random() < 0.3]
        rows.append(Row(f"s{number}", labels, labels if number % 2 else [f"c{number % 6}"]))
    return rows


def episodes(rows, seed=0, shape=SHAPE, count=20):
    return EpisodeSampler(Corpus.from_rows(rows), shape, "train", seed).first(count)


def content(episode):
    return episode.support.classes, episode.support.texts, episode.queries


@pytest.fixture(params=range(3))
def rows(request):
    return random_rows(request.param)


def test_an_episode_depends_on_its_index_and_not_on_earlier_draws(rows):
    alone = EpisodeSampler(Corpus.from_rows(rows), SHAPE, "train", 0).episode(7)
    assert content(alone) == content(episodes(rows)[7])


def test_the_order_of_the_rows_changes_nothing(rows):
    assert list(map(content, episodes(rows[::-1]))) == list(map(content, episodes(rows)))


def test_no_episode_repeats_across_seeds_and_indices(rows):
    assert len({str(content(episode)) for seed in (0, 1) for episode in episodes(rows, seed)}) == 40


def test_no_sentence_is_used_twice_in_an_episode(rows):
    for episode in episodes(rows):
        assert len({*episode.support.texts, *episode.queries}) == 4 * (3 + 2)


def test_each_class_has_its_shots_and_queries_from_its_own_examples(rows):
    example_of = {row.text: row.example_of for row in rows}
    for episode in episodes(rows):
        assert len(set(episode.support.classes)) == 4
        for index, name in enumerate(episode.support.classes):
            texts = episode.support.examples(index) + episode.queries[2 * index : 2 * index + 2]
            assert [name in example_of[text] for text in texts] == [True] * 5


def test_every_sentence_carries_its_full_label_set_cut_to_the_classes(rows):
    labels = {row.text: row.labels for row in rows}
    for episode in episodes(rows):
        support = episode.support
        expected = [
            [name in labels[text] for name in support.classes] for text in support.texts + episode.queries
        ]
        assert np.concatenate([support.labels_SN, episode.labels_QN]).tolist() == expected


def test_every_class_and_sentence_is_drawn_in_time():
    drawn = {text for episode in episodes(random_rows(0), count=150) for text in episode.queries}
    assert len(drawn) == 60


def test_a_small_class_inside_a_large_one_gets_its_sentences():
    names = [["large", "small"]] * 2 + [["large"]] * 2
    rows = [Row(f"s{number}", labels, labels) for number, labels in enumerate(names)]
    for episode in episodes(rows, shape=EpisodeShape(ways=2, shots=1, queries=1)):
        assert episode.support.examples(episode.support.classes.index("large")) in (["s2"], ["s3"])


def test_too_few_classes_are_refused():
    with pytest.raises(InputError, match=r"episode\.ways: 7 is more than the 6 classes of the train split"):
        episodes(random_rows(0), shape=EpisodeShape(ways=7))


def test_too_few_sentences_are_refused_with_the_smallest_class():
    with pytest.raises(InputError, match=r"episode\.shots \+ episode\.queries is 5.*'rare' has 1"):
        episodes([*random_rows(0), Row("only", ["rare"], ["rare"])])


def test_classes_that_share_too_many_sentences_are_refused():
    rows = [Row(f"s{number}", ["a", "b"], ["a", "b"]) for number in range(3)]
    with pytest.raises(InputError, match="share too many sentences"):
        episodes(rows, shape=EpisodeShape(ways=2, shots=1, queries=1))


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_the_sample_supplies_the_default_episodes(split):
    drawn = EpisodeSampler(sample(split), EpisodeShape(), split).first(50)
    assert {episode.labels_QN.shape for episode in drawn} == {(25, 5)}


def test_a_joined_sentence_has_the_words_and_the_labels_of_both():
    corpus = Corpus.from_rows((f"w{name}{n}.", [name], [name]) for name in "abcdefgh" for n in range(12))
    sampler = EpisodeSampler(corpus, EpisodeShape(), "train")
    plain, joined = sampler.episode(3), sampler.joined_episode(3, 1)
    assert sampler.joined_episode(3, 0).queries == plain.queries
    assert joined.support.examples(0) == plain.support.examples(0)
    for texts, labels_IN in (
        (joined.queries, joined.labels_QN),
        (joined.support.texts, joined.support.labels_SN),
    ):
        assert labels_IN.tolist() == [
            [f"w{name}" in text for name in joined.support.classes] for text in texts
        ]
        assert all(len(text.split()) == 2 for text in texts)
