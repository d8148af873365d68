import json
import pickle
import random
import re

import pytest

from vhaf.data.dataset import SPLITS, Dataset, load_split, overlap
from vhaf.data.episodes import EpisodeSampler, EpisodeShape
from vhaf.data.options import ReadOptions
from vhaf.errors import InputError

SHAPE = EpisodeShape(ways=3, shots=2, queries=2)


def rows(classes, each=12, shared=0.3):
    generator, names = random.Random(0), [f"c{number:02}" for number in classes]
    return [
        (f"{name} sentence {index}", [name, *generator.sample(names, generator.random() < shared)])
        for name in names
        for index in range(each)
    ]


def write(path, rows):
    path.parent.mkdir(exist_ok=True)
    path.write_text("text,labels\n" + "".join(f"{text},{';'.join(labels)}\n" for text, labels in rows))
    return str(path)


@pytest.fixture
def file(tmp_path):
    return write(tmp_path / "reviews.csv", rows(range(25)))


def test_one_file_is_split_with_no_class_or_sentence_in_common(file):
    dataset = Dataset.load(file, SHAPE)
    classes = dataset.classes()
    assert [len(classes[split]) for split in SPLITS] == [16, 4, 5]
    assert len({name for names in classes.values() for name in names}) == 25
    assert not any(overlap(dataset.splits()).values())
    assert not dataset.train.labelled.keys() & {*classes["val"], *classes["test"]}
    assert sum(map(len, dataset.splits().values())) == 300


def test_the_split_depends_on_content_and_seed_only(file, tmp_path):
    backwards = rows(range(25))[::-1]
    write(tmp_path / "folds/a.csv", backwards[:100])
    (tmp_path / "folds/b.json").write_text(
        json.dumps([{"text": t, "labels": ls} for t, ls in backwards[100:]])
    )
    for clutter in ("README.md", "~$a.xlsx", "._a.csv"):
        (tmp_path / "folds" / clutter).write_text("not data")
    dataset = Dataset.load(file, SHAPE)
    assert Dataset.load(tmp_path / "folds", SHAPE).fingerprint() == dataset.fingerprint()
    assert pickle.loads(pickle.dumps(dataset)).fingerprint() == dataset.fingerprint()
    assert Dataset.load(file, SHAPE, ReadOptions(split_seed=1)).classes() != dataset.classes()


def test_small_classes_are_named_and_left_out(tmp_path):
    dataset = Dataset.load(write(tmp_path / "a.csv", rows(range(12)) + rows([99], each=3)), SHAPE)
    assert "'c99' has 3" in dataset.notes[0]
    assert dataset.notes[1].endswith("left out: 3")
    assert not any("c99" in names for names in dataset.classes().values())


@pytest.mark.parametrize(("classes", "each", "shared"), [(10, 12, 0), (20, 4, 0), (7, 3, 0), (15, 6, 1)])
def test_the_shapes_that_an_error_offers_do_work(tmp_path, classes, each, shared):
    file = write(tmp_path / "a.csv", rows(range(classes), each, shared))
    with pytest.raises(InputError, match=r"episode\.ways is 5.*would work") as caught:
        Dataset.load(file, EpisodeShape())
    offers = re.findall(r"(\d+)-way (\d+)-shot (\d+)-query \(--set episode", str(caught.value))
    assert offers
    for ways, shots, queries in offers:
        shape = EpisodeShape(ways=ways, shots=shots, queries=queries)
        for split, corpus in Dataset.load(file, shape).splits().items():
            assert len(EpisodeSampler(corpus, shape, split).first(30)) == 30


def test_classes_that_all_share_their_sentences_allow_no_shape(tmp_path):
    file = write(tmp_path / "a.csv", [(f"sentence {n}", list("abcdefghi")) for n in range(30)])
    with pytest.raises(InputError, match="no shape works"):
        Dataset.load(file, SHAPE)


@pytest.mark.parametrize(
    "names",
    [
        ("train.csv", "val.csv", "test.csv"),
        ("Train.CSV", "dev.csv", "test.csv"),
        ("shop_train.csv", "shop-validation-1.csv", "shop test.csv"),
        ("train/a.csv", "val/a.csv", "test/a.csv"),
    ],
)
def test_given_splits_are_kept_and_their_overlap_reported(tmp_path, names):
    paths = {
        split: write(tmp_path / name, [*rows(range(3 * at, 3 * at + 3)), ("everywhere", [f"c0{3 * at}"])])
        for at, (split, name) in enumerate(zip(SPLITS, names, strict=True))
    }
    dataset = Dataset.load(tmp_path, SHAPE)
    assert dataset.val.classes == ["c03", "c04", "c05"]
    assert list(map(len, dataset.splits().values())) == [37, 37, 37]
    assert "sentences in both train and test, kept as given: 1" in dataset.notes
    assert Dataset.load(paths, SHAPE).fingerprint() == dataset.fingerprint()


def test_a_missing_val_is_taken_from_train(tmp_path):
    write(tmp_path / "train.csv", rows(range(10)))
    write(tmp_path / "test.csv", rows(range(10, 13)))
    dataset = Dataset.load(tmp_path, SHAPE)
    assert [len(names) for names in dataset.classes().values()] == [7, 3, 3]
    for split, corpus in dataset.splits().items():
        assert load_split(tmp_path, split, SHAPE).fingerprint() == corpus.fingerprint()


def test_files_split_by_row_need_resplit(tmp_path, file):
    write(tmp_path / "split/train.csv", rows(range(25))[::2])
    write(tmp_path / "split/test.csv", rows(range(25))[1::2])
    with pytest.raises(InputError, match=r"train and test share 25 classes.*--resplit"):
        Dataset.load(tmp_path / "split", SHAPE)
    pooled = Dataset.load(tmp_path / "split", SHAPE, ReadOptions(resplit=True))
    assert pooled.fingerprint() == Dataset.load(file, SHAPE).fingerprint()


def test_a_folder_without_train_can_be_scored_but_not_searched(tmp_path):
    write(tmp_path / "val.csv", rows(range(3)))
    write(tmp_path / "test.csv", rows(range(3, 6)))
    assert load_split(tmp_path, "test", SHAPE).classes == ["c03", "c04", "c05"]
    with pytest.raises(InputError, match="no train file"):
        Dataset.load(tmp_path, SHAPE)


def test_sources_that_are_missing_empty_or_double_are_refused(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        Dataset.load("smaple", SHAPE)
    with pytest.raises(InputError, match="has no data file"):
        Dataset.load(tmp_path, SHAPE)
    write(tmp_path / "val.csv", [])
    write(tmp_path / "dev.csv", [])
    with pytest.raises(InputError, match=r"both dev\.csv and val\.csv"):
        Dataset.load(tmp_path, SHAPE)


def test_the_stored_split_holds_at_any_shape_and_seed(file):
    dataset = Dataset.load(file, SHAPE)
    other = EpisodeShape(ways=2, shots=1, queries=1), ReadOptions(split_seed=5), dataset.classes()
    for split, corpus in dataset.splits().items():
        assert load_split(file, split, *other).fingerprint() == corpus.fingerprint()
    with pytest.raises(InputError, match=r"\(--ways 5\) would work"):
        load_split(file, "test", SHAPE.model_copy(update={"ways": 8}), classes=dataset.classes())


def test_other_data_is_never_scored_on_classes_that_the_model_met(file):
    stored = {"train": [f"C{number:02}" for number in range(20)], "val": ["c20"], "test": ["elsewhere"]}
    assert load_split(file, "test", SHAPE, classes=stored).classes == ["c21", "c22", "c23", "c24"]
    foreign = {split: [split] for split in SPLITS}
    assert load_split(file, "test", SHAPE, classes=foreign).classes == Dataset.load(file, SHAPE).test.classes


def test_descriptions_reach_the_support_set_and_the_fingerprint(file, tmp_path):
    path = tmp_path / "about.json"
    path.write_text(json.dumps({f"C{number:02}": f"about c{number:02}" for number in range(24)}))
    dataset = Dataset.load(tmp_path, SHAPE, ReadOptions(descriptions=str(path)))
    support = EpisodeSampler(dataset.test, SHAPE, "test").episode(0).support
    assert support.descriptions == {name: f"about {name}" for name in support.classes if name != "c24"}
    assert dataset.notes == ["classes without a description, which go by their name: 1 ('c24')"]
    assert dataset.fingerprint() != Dataset.load(file, SHAPE).fingerprint()


@pytest.mark.parametrize(("folder", "classes"), [("nlupp/banking", [30, 8, 10]), ("semeval16", [24, 6, 7])])
def test_public_data_loads_as_it_is(shared, folder, classes):
    dataset = Dataset.load(shared / "data" / folder, EpisodeShape())
    assert [len(names) for names in dataset.classes().values()] == classes
    for split, corpus in dataset.splits().items():
        assert len(EpisodeSampler(corpus, EpisodeShape(), split).first(100)) == 100


def test_fewasp_stays_as_published(shared):
    corpus = load_split(shared / "data/fewasp/FewAsp", "val", EpisodeShape())
    assert (len(corpus), len(corpus.classes)) == (9_899, 16)
    assert corpus.fingerprint().startswith("941dec6a71934ece")
