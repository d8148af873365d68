import pytest

from tests.tuning.records import make_record
from tests.vhaf.training.cases import judged_rows, keyword_rows, write_csv
from tuning.record.folder import Folder
from tuning.record.lookup import begun_study
from tuning.record.record import Record
from tuning.studies.files import load_study
from tuning.studies.inputs import PretrainedModels
from tuning.tasks.episodes import EpisodeTask
from tuning.tasks.own import OwnTask
from tuning.tasks.settling import default_task, load_task, settle, vocabulary_warning
from vhaf.data.dataset import SAMPLE
from vhaf.errors import InputError, NoEpisodesError


def default_for(data, *assignments):
    return default_task(
        "quick", "", lambda name: load_study(name, assignments, {"data": str(data)}), load_task
    )[0]


def test_a_file_gets_episodes_and_a_pointer_to_own(capsys):
    assert default_for(SAMPLE) == "quick"
    assert capsys.readouterr().out.count("vhaf search own") == 1
    assert default_for("sample") == "quick"
    assert "own" not in capsys.readouterr().out


def test_too_few_classes_get_own_unless_episodes_were_asked_for(tmp_path, capsys):
    data = write_csv(tmp_path / "rows.csv", keyword_rows(100))
    assert default_for(data, "lr=1e-4") == "own"
    assert capsys.readouterr().out.startswith("Study:     own (")
    with pytest.raises(NoEpisodesError):
        default_for(data, "ways=3")


def begin(folder, task, study):
    make_record(Folder.at(folder), study).update_search(data_fingerprint=task.fingerprint())


def test_a_folder_resumes_from_its_own_study_after_the_shipped_one_has_changed(tmp_path):
    then, now = load_study("quick", ["data=sample", "lr=1e-3"]), load_study("quick", ["data=sample"])
    begin(tmp_path, EpisodeTask.load(now), then)
    Record.open(Folder.at(tmp_path)).update_search(study_name="quick")
    resumed = load_study("quick", ["data=sample", "trials=50"], begun=begun_study(str(tmp_path), "quick"))
    assert resumed.deciding() == then.deciding() != now.deciding()
    assert resumed.budget.trials == 50
    assert begun_study(str(tmp_path), "fewasp") is None


def test_gpus_widen_the_encoders_unless_the_user_chose_one_or_the_search_began_without(tmp_path):
    def encoders(task, has_gpus):
        study = settle(task, "own", str(tmp_path), has_gpus=has_gpus)[0].study
        return len(study.search_space.extremes("class-vectors", "encoder", study.episode))

    task = OwnTask.load(load_study("own"))
    assert (encoders(task, False), encoders(task, True)) == (2, 3)
    assert encoders(OwnTask.load(load_study("own", ["encoder=mine"])), True) == 1
    begin(tmp_path, task, task.settled().study)
    assert encoders(task, True) == 2
    begin(tmp_path, task, task.settled(on_gpus=True).study)
    assert encoders(task, False) == 3


def test_another_language_gets_a_multilingual_encoder(tmp_path, tiny_bert):
    def settled(words, *assignments):
        rows = [
            (" ".join(words.get(word, word) for word in text.split()), names)
            for text, names in keyword_rows(60)
        ]
        study = load_study(
            "own", [f"encoder={tiny_bert}", *assignments], {"data": str(write_csv(tmp_path / "r.csv", rows))}
        )
        return settle(task := OwnTask.load(study), "own", str(tmp_path / "out"), has_gpus=False)[0], task

    chinese, offer = {"battery": "电池", "price": "价格", "screen": "屏幕"}, "multilingual_encoder=many"
    assert settled({}, offer)[0].study.choices("encoder") == [str(tiny_bert)]
    assert "does not fit" in vocabulary_warning(settled(chinese)[0])
    chosen, _ = settled(chinese, offer)
    assert chosen.study.choices("encoder") == ["many", str(tiny_bert)]


def test_a_search_on_own_classes_fetches_no_masked_language_model(tiny_bert):
    study = load_study("own", [f"encoder={tiny_bert}", "frozen_layers=0"])
    assert max(study.choices("m")) > 0
    assert PretrainedModels.fetch(study).sources.keys() == {str(tiny_bert)}


def test_own_searches_the_papers_parameters_for_as_long_as_the_rows_need(tmp_path):
    assert load_study("own").search_space.searched("class-vectors").keys() >= {
        "lambda",
        "gamma",
        "alpha",
        "d3",
        "frozen_layers",
        "m",
    }

    def per_step(rows, *assignments):
        flags = {"data": str(write_csv(tmp_path / "rows.csv", keyword_rows(rows)))}
        return OwnTask.load(load_study("own", assignments, flags)).settled().study.asha.episodes_per_step

    assert per_step(50) < per_step(500)
    assert per_step(50, "episodes_per_step=400") == 400


@pytest.mark.parametrize(
    ("study", "assignment", "named"),
    [
        ("own", "reference=true", "confirmation.reference: has no effect"),
        ("quick", "model=class-vectors", "needs task: own"),
        ("own", "tau=0.3", "tau is not a parameter of class-vectors"),
        ("quick", "folds=3", "split: has no effect"),
        ("quick", "ridge_penalty=0.5", "unknown setting 'ridge_penalty'"),
    ],
)
def test_a_setting_of_the_other_task_is_refused(study, assignment, named):
    with pytest.raises(InputError, match=named):
        load_study(study, [assignment])


def test_the_data_adds_to_the_space_what_the_user_has_not_fixed(tmp_path):
    def space(rows, *assignments):
        study = load_study("own", assignments, {"data": str(write_csv(tmp_path / "rows.csv", rows))})
        found = OwnTask.load(study).settled().study
        assert found.asha.max_episodes < 100
        return found.space

    long = [(text * 30, names) for text, names in keyword_rows(40)]
    assert not space(keyword_rows(40)).keys() & {"batch_rows", "context", "polarity_weight"}
    assert (space(long)["batch_rows"], space(long, "batch_rows=7")["batch_rows"]) == ([2, 4], 7)
    assert space(judged_rows(40))["polarity_weight"] > 0
    assert "polarity_weight" not in space(judged_rows(40), "no_polarity=true")


def test_complaints_count_in_the_objective_where_polarity_is_learnt_and_no_other_is_stated(tmp_path):
    def objective(rows, *assignments):
        study = load_study("own", assignments, {"data": str(write_csv(tmp_path / "rows.csv", rows))})
        return OwnTask.load(study).settled().study.objective

    assert (objective(judged_rows(40)), objective(keyword_rows(40))) == ("opinions", "ap")
    assert [objective(judged_rows(40), each) for each in ("objective=f1", "polarity_weight=0")] == [
        "f1",
        "ap",
    ]


def test_a_warm_start_reads_the_same_files_as_before_and_other_files_afresh(tmp_path):
    def written(name, rows, header, encoding):
        lines = [header, *(f"{text} é,{';'.join(names) or 'none'}" for text, names in rows)]
        (tmp_path / name).write_text("\n".join(lines), encoding)
        return {"data": str(tmp_path / name)}

    same = written("a.csv", keyword_rows(60), "Satz,Thema", "cp1252")
    first = load_task(load_study("own", ["text_column=Satz", "labels_column=Thema", "encoding=cp1252"], same))
    earlier = first.create_record(
        Folder.at(tmp_path / "1"), make_record(Folder.at(tmp_path / "0"), first.study).search
    )
    assert load_task(load_study("own", [], same), earlier=earlier).fingerprint() == first.fingerprint()
    other = load_study(
        "own",
        ["text_column=text", "labels_column=labels"],
        written("b.csv", keyword_rows(60, 1), "text,labels", "utf-8"),
    )
    assert load_task(other, earlier=earlier).split.test.texts[0].endswith("é")
    unfitting = load_study("own", [], other.model_dump(include={"data"}))
    assert load_task(unfitting, earlier=earlier).study.read == unfitting.read


@pytest.mark.parametrize(("start", "is_told"), [("the room", False), ("das Zimmer", True)])
def test_polarities_in_another_language_are_told_that_they_get_less_help(tmp_path, start, is_told):
    rows = [(f"{start} {at}", labels) for at, (_, labels) in enumerate(judged_rows(60))]
    task = load_task(load_study("own", [], {"data": str(write_csv(tmp_path / "rows.csv", rows))}))
    assert any("not seem English" in note for note in task.notes) == is_told
