import pandas as pd
import pytest

from lombard.analysis.summary import summarise
from lombard.errors import InputError
from lombard.report.merge import merge_runs
from lombard.report.results import read_results
from lombard.report.run import RunInfo
from tests.report.planted import make_results, write_run


def rows_of(fold):
    return make_results().query("fold == @fold")


def shard(folder, fold, results=None, **changes):
    changes = {"finished_systems": (f"fold{fold}",), "command": f"run {fold}", **changes}
    return write_run(folder, rows_of(fold) if results is None else results, **changes)


@pytest.fixture
def shards(tmp_path):
    return [shard(tmp_path / f"shard{fold}", fold) for fold in (0, 1)]


def test_merged_shards_give_the_whole_study_in_any_order(tmp_path, shards):
    info = merge_runs(shards, tmp_path / "one")
    merge_runs([*shards[::-1], tmp_path / "one", shards[0]], tmp_path / "other")
    assert info == RunInfo.read(tmp_path / "one")
    assert (info.missing_systems, info.command) == (0, "run 0\nrun 1")
    assert info.notes == ("Two folds only.",)
    merged = read_results(tmp_path / "one")
    pd.testing.assert_frame_equal(summarise(merged), summarise(make_results()))
    pd.testing.assert_frame_equal(read_results(tmp_path / "other"), merged)


def test_a_shard_named_twice_counts_once(tmp_path, shards):
    assert merge_runs([shards[0], shards[0]], tmp_path / "out").missing_systems == 1
    assert len(read_results(tmp_path / "out")) == 150


def test_a_shard_that_finished_nothing_adds_nothing(tmp_path, shards):
    idle = shard(tmp_path / "idle", 1, pd.DataFrame(), finished_systems=())
    assert merge_runs([idle, shards[0]], tmp_path / "out").finished_systems == ("fold0",)
    assert merge_runs([idle], tmp_path / "nothing").missing_systems == 2


def test_what_differs_between_shards_is_kept_or_noted(tmp_path, shards):
    versions = {"lombard": "0.1.0", "torch": "2.12.0"}
    shard(shards[1], 1, versions=versions, left_out={"u99": "too short"}, notes=("Restarted.",))
    info = merge_runs(shards, tmp_path / "out")
    assert set(info.left_out) == {"s14_unnamed", "u99"}
    assert "Restarted." in info.notes
    assert "versions differ" in info.notes[-1]
    assert info.notes[-1].endswith(": torch.")


@pytest.mark.parametrize(
    ("results", "changes", "message"),
    [
        (None, {"fingerprint": "beef", "settings": {"seed": 1}}, "not shards of one study.*seed"),
        (None, {"systems": 3}, "not shards of one study"),
        (rows_of(0).assign(hypothesis=""), {}, "different results for .* -12 dB, fold 0"),
        (rows_of(0).iloc[1:], {}, "different results for .* fold 0"),
        (rows_of(1), {}, "both finished fold0"),
        (rows_of(0).assign(fold=1), {"finished_systems": ("fold1",)}, "more than once"),
        (pd.DataFrame(), {}, "has no rows"),
    ],
)
def test_shards_that_disagree_are_refused(tmp_path, shards, results, changes, message):
    other = shard(tmp_path / "other", 0, results, **changes)
    with pytest.raises(InputError, match=message):
        merge_runs([shards[0], other], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_merge_may_grow_but_never_loses_rows(tmp_path, shards):
    out = tmp_path / "out"
    merge_runs(shards[:1], out)
    merge_runs(shards, out)
    with pytest.raises(InputError, match="would overwrite"):
        merge_runs(shards[:1], out)
    assert len(read_results(out)) == 300


def test_another_study_is_not_overwritten(tmp_path, shards):
    with pytest.raises(InputError, match="would overwrite"):
        merge_runs(shards, shard(tmp_path / "out", 0, fingerprint="beef"))
