"""The states and plans in stored/ give the data that they gave when they were written."""

import json
import shutil

import pytest
from stored import FOLDER, PIPELINES, edited, plain

import headrace as hr

pytestmark = pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")

SAMPLES = {name: json.loads((FOLDER / f"{name}.json").read_text()) for name in PIPELINES}


@pytest.fixture(autouse=True)
def among_the_files(monkeypatch):
    monkeypatch.chdir(FOLDER)


def check_restore(dataset, sample):
    iterator = iter(dataset)
    iterator.load_state_dict(sample["state"])
    assert list(map(plain, iterator)) == sample["after"]
    assert list(map(plain, dataset)) == sample["next_epoch"]


@pytest.mark.parametrize("name", SAMPLES)
def test_a_stored_state_goes_on_in_the_pipeline_that_python_builds(name):
    check_restore(PIPELINES[name](), SAMPLES[name])


@pytest.mark.parametrize("name", [name for name in SAMPLES if SAMPLES[name]["plan"]])
def test_a_stored_plan_gives_its_epoch_and_takes_its_state(name):
    sample = SAMPLES[name]
    dataset = hr.Dataset.from_json(json.dumps(sample["plan"], indent=1, sort_keys=True))
    dataset.set_epoch(sample["state"]["epoch"])
    assert list(map(plain, dataset)) == sample["before"] + sample["after"]
    check_restore(dataset, sample)


@pytest.mark.parametrize("name", ["edits", "ended"])
def test_a_stored_state_of_a_changed_run_goes_on(name):
    sample = json.loads((FOLDER / "changes_2.json").read_text())[name]
    assert name in sample["state"]
    iterator = iter(edited(steps=40))
    iterator.load_state_dict(sample["state"])
    assert list(map(plain, iterator)) == sample["after"]


def test_a_stored_state_notices_a_file_that_is_gone():
    iterator = iter(hr.read_tfrecord("files/0.tfrecord"))
    with pytest.raises(hr.StateError, match="there were 2 files .* there are now 1 of"):
        iterator.load_state_dict(SAMPLES["tfrecord"]["state"])


INDEXED = {
    "*.csv": hr.read_csv,
    "*.jsonl.gz": hr.read_jsonl,
    "*.tar*": hr.read_webdataset,
    "*.tfrecord": hr.read_tfrecord,
}


@pytest.mark.parametrize("pattern", INDEXED)
def test_a_stored_index_gives_its_counts(pattern, tmp_path):
    """Every count is edited, since a true one could also have come from a scan."""
    copy = shutil.copytree("files", tmp_path / "files")
    index = json.loads((FOLDER / "index.json").read_text())
    for entry in index["files"]:
        entry["records"] = 1000
    (copy / ".headrace-index.json").write_text(json.dumps(index))
    share = INDEXED[pattern](copy / pattern).split_by_rank(0, 2)
    assert len(share) == 500 * len(list(copy.glob(pattern)))
