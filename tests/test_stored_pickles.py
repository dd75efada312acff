"""Pickles of earlier releases load with plain pickle, and go on as their objects did."""

import copy
import io
import json
import pickle
import shutil
import subprocess
import sys

import pytest
from stored import FOLDER, pickled

import headrace as hr
from headrace import _stored
from headrace._cache.fingerprint import Hasher

NAMES = list(json.loads((FOLDER / "pickle_0/epochs.json").read_text()))
LOADERS = ["used", "restored"]


@pytest.fixture(params=["pickle_0", "pickle_1"])
def folder(request, tmp_path, monkeypatch):
    for name in (request.param, "files"):
        shutil.copytree(FOLDER / name, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    return tmp_path / request.param


def load(path):
    return pickle.loads(path.read_bytes())


def expected(folder, name):
    return json.loads((folder / "epochs.json").read_text())[name]


@pytest.mark.parametrize("name", [name for name in NAMES if name not in LOADERS])
def test_a_dataset_gives_its_next_epochs_and_so_does_a_copy(folder, name):
    dataset = load(folder / "datasets.pkl")[name]
    unused = copy.deepcopy(dataset)
    repr(dataset)
    for each in (pickle.loads(pickle.dumps(dataset)), unused, dataset):
        assert pickled.epochs(each) == expected(folder, name)


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="it holds that version's bytecode")
def test_a_dataset_finds_its_cache(folder, caplog):
    entries = list((folder / "cache").iterdir())
    dataset = load(folder / "datasets.pkl")["cache"]
    assert sorted(dataset) == list(range(0, 24, 3))
    assert dataset.stats()["stages"][0]["elements"] == 0
    assert list((folder / "cache").iterdir()) == entries
    assert not caplog.text


def test_a_function_that_holds_a_loaded_dataset_has_the_same_fingerprint(folder):
    loaded, made = load(folder / "datasets.pkl"), pickled.Owner().all
    assert Hasher().digest(loaded["owner"]) == Hasher().digest(made)


def test_datasets_of_one_pickle_still_share_their_epochs(folder):
    dataset = load(folder / "datasets.pkl")["owner"]
    owner = dataset._step.function.call.__self__
    first, second = expected(folder, "owner")
    assert (list(owner.some), list(dataset)) == (first[:4], second)


def test_a_pickle_loads_and_is_saved_again_without_its_files(folder):
    files = folder.parent / "files"
    hidden = files.rename(folder.parent / "hidden")
    dataset = pickle.loads(pickle.dumps(load(folder / "datasets.pkl")["tfrecord"]))
    with pytest.raises(hr.PlanError, match="tfrecord"):
        list(dataset)
    hidden.rename(files)
    assert pickled.epochs(dataset) == expected(folder, "tfrecord")


def test_values_errors_and_public_names_load(folder):
    assert list(map(repr, load(folder / "values.pkl"))) == list(map(repr, pickled.values()))


def test_a_dataset_on_ray_keeps_its_options(folder):
    dataset = load(folder / "on_ray.pkl")
    assert dataset._step.function.call.stored() == {"actors": ({"num_cpus": 0}, True)}
    assert "on_ray(" in repr(dataset)


@pytest.mark.parametrize("name", LOADERS)
def test_a_loader_gives_its_next_epochs(folder, name):
    torch = pytest.importorskip("torch")
    loader = torch.load(folder / "loaders.pt", weights_only=False)[name]
    unused = copy.deepcopy(loader)
    assert "state_dict" in vars(loader)  # Where Fabric looks for it.
    assert isinstance(loader, torch.utils.data.DataLoader)
    assert (len(loader), loader.batch_size) == (4, 3)
    for each in (copy.deepcopy(loader), unused, loader):
        assert pickled.epochs(each) == expected(folder, name)


def test_a_new_process_loads_a_pickle_without_a_framework(folder):
    code = (
        "import pickle, sys; sys.path.append(sys.argv[1]); pickle.load(sys.stdin.buffer); "
        "assert not {'torch', 'ray'} & set(sys.modules)"
    )
    for name in ("values.pkl", "datasets.pkl", "on_ray.pkl"):
        command = [sys.executable, "-c", code, FOLDER.parent]
        data = (folder / name).read_bytes()
        subprocess.run(command, input=data, cwd=hr.__path__[0] + "/..", check=True)


def test_a_pickle_names_only_what_is_fixed_or_public(folder):
    found = set()

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            found.add(f"{module}.{name}")
            return super().find_class(module, name)

    datasets = load(folder / "datasets.pkl") | {"ray": load(folder / "on_ray.pkl")}
    for dataset in datasets.values():
        repr(dataset)
    Unpickler(io.BytesIO(pickle.dumps(datasets))).load()
    private = {name for name in found if name.startswith("headrace._")}
    assert private == {"headrace._stored.new", "headrace._dataset._unpickle"}


def test_a_pickle_of_a_later_release_is_refused(monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(_stored, "PICKLE_VERSION", 99)
        data = pickle.dumps(hr.Dataset.range(3))
    with pytest.raises(hr.PlanError, match="format version 99.*Upgrade Headrace"):
        pickle.loads(data)
