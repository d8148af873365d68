from tests.tuning.records import assert_mirrored
from tuning.record.entries import ranked


def test_pruning_spares_the_top_and_the_promoted_in_both_places(search, machine, vhaf, store, unverified):
    order = [trial.number for trial in ranked(machine.record().trials)]
    vhaf("promote", search, "--trial", order[-1])
    before = sorted(search.rglob("checkpoint-*"))
    announced = vhaf("prune", search, "--keep", 2, "--dry-run").out
    assert {number for number in order if f"trial {number} " in announced} == set(order[2:-1]) - {0}
    assert "--yes" in vhaf("prune", search, "--keep", 2, status=2).err
    assert sorted(search.rglob("checkpoint-*")) == before

    assert vhaf("prune", search, "--keep", 2, "--yes").out.startswith(announced)
    assert {int(path.parent.name) for path in search.rglob("checkpoint-*")} == {0, *order[:2], order[-1]}
    assert len(list(search.rglob("predictions-*"))) == len(order)
    assert_mirrored(machine.record(), store.uri)
    assert "Nothing to delete" in vhaf("prune", search, "--keep", 2).out
    assert "vhaf prune" in vhaf("promote", search, "--trial", max(order[2:-1]), status=2).err
