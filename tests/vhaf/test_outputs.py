import pytest

from vhaf.errors import InputError
from vhaf.outputs import check_free, new_output


def own_files(folder):
    return ["inner/weights"]


def fill(folder, text):
    (folder / "inner").mkdir(parents=True)
    (folder / "inner/weights").write_text(text)


def test_a_file_that_appears_during_the_work_is_kept_and_so_is_the_work(tmp_path):
    check_free(target := tmp_path / "out.csv")
    with pytest.raises(InputError, match="The result is in") as refusal, new_output(target) as partial:
        partial.write_text("ours"), target.write_text("theirs")
    (kept,) = set(tmp_path.iterdir()) - {target}
    assert (target.read_text(), kept.read_text(), kept.suffix) == ("theirs", "ours", ".csv")
    assert str(kept) in str(refusal.value)


def test_the_last_moment_is_guarded_too(tmp_path, monkeypatch):
    monkeypatch.setattr("vhaf.outputs.check_free", lambda target, *_: target.write_text("theirs"))
    with pytest.raises(InputError, match="already exists"), new_output(tmp_path / "out.csv") as partial:
        partial.write_text("ours")
    assert (tmp_path / "out.csv").read_text() == "theirs"


def test_force_replaces_a_folder_only_if_all_its_files_are_of_an_earlier_run(tmp_path):
    (target := tmp_path / "model").mkdir()
    for text, force in ("first", False), ("second", True):
        check_free(target, force, own_files)
        with new_output(target, force, own_files) as partial:
            fill(partial, text)
    assert (list(tmp_path.iterdir()), (target / "inner/weights").read_text()) == ([target], "second")
    with pytest.raises(InputError, match="pass --force"):
        check_free(target, False, own_files)
    with pytest.raises(InputError, match="The result is in"), new_output(target, True, own_files) as partial:
        fill(partial, "third"), (target / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"'notes\.txt'"):
        check_free(target, True, own_files)
    assert (target / "inner/weights").read_text() == "second"


def test_force_never_swaps_a_file_and_a_folder_and_a_dead_link_counts_as_there(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to("absent")
    for arguments, cause in {
        (tmp_path, True): "is a folder",
        (tmp_path / "file", True, own_files): "is a file",
        (tmp_path / "link",): "--force",
    }.items():
        with pytest.raises(InputError, match=cause):
            check_free(*arguments)
