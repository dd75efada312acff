"""Schemes that the engine does not know go through fsspec."""

import itertools
import os
import pickle
import shutil
import subprocess
import sys

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem
from support import remote_files
from support.remote_files import READERS, digest

import headrace as hr


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    return remote_files.write(tmp_path_factory.mktemp("files"))


class Troubled(MemoryFileSystem):
    """Calls `trouble` before each read."""

    protocol = "troubled"
    trouble = None

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(path.replace("troubled://", "").split("@")[-1].split("?")[0])

    def cat_file(self, path, start=None, end=None):
        Troubled.trouble()
        return super().cat_file(path, start, end)


@pytest.fixture
def troubled(monkeypatch):
    fsspec.register_implementation("troubled", Troubled, clobber=True)
    monkeypatch.setattr(Troubled, "trouble", lambda: None)
    Troubled().pipe_file("/troubled/a.txt", b"one\ntwo")
    yield "troubled://user:opensesame@troubled/a.txt?sig=hunter2"
    Troubled().rm("/troubled", recursive=True)


def test_every_reader_gives_the_local_bytes(local):
    for kind, read in READERS.items():
        assert digest(read(f"local://{local}/{kind}")) == digest(read(local / kind)), kind


def test_a_chain_of_urls_reads_inside_an_archive(local, tmp_path):
    archive = shutil.make_archive(tmp_path / "all", "zip", local, "csv")
    assert digest(hr.read_csv(f"zip://csv/*.csv::{archive}")) == digest(hr.read_csv(local / "csv"))


def test_a_broken_connection_is_retried(troubled):
    turns = itertools.count()

    def trouble():
        if next(turns) % 2 == 0:
            raise ConnectionResetError

    Troubled.trouble = trouble
    assert [line["text"] for line in hr.read_text(troubled)] == ["one", "two"]
    assert next(turns) >= 2


@pytest.mark.parametrize("error", [PermissionError, ValueError, SystemExit])
def test_another_exception_is_an_error_without_the_urls_secrets(troubled, error):
    lines = hr.read_text(troubled)

    def trouble():
        raise error(f"no luck with {troubled}, nor with opensesame")

    Troubled.trouble = trouble
    with pytest.raises(hr.DataError, match=r"^troubled://troubled/a\.txt: .*no luck") as caught:
        list(lines)
    assert "opensesame" not in f"{caught.value} {lines!r}"
    assert "hunter2" not in f"{caught.value} {lines!r}"


def test_a_file_that_has_changed_is_an_error(troubled):
    lines = hr.read_text(troubled)
    Troubled().pipe_file("/troubled/a.txt", b"six\nten")
    with pytest.raises(hr.DataError, match="has changed since it was listed"):
        list(lines)


def test_an_index_is_written(troubled):
    hr.read_text("troubled://troubled").write_index()
    assert b"a.txt" in Troubled().cat_file("/troubled/.headrace-index.json")


def test_an_unknown_scheme_or_a_missing_fsspec_is_a_plan_error(monkeypatch):
    with pytest.raises(hr.PlanError, match="read_text: fsspec cannot open nonesuch://"):
        hr.read_text("nonesuch://a")
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(hr.PlanError, match="pip install fsspec"):
        hr.read_text("memory://a")


def test_a_forked_child_and_a_new_process_serve_themselves(local):
    lines = hr.read_text(f"local://{local}/text")
    assert len(list(lines)) == 1200
    if (child := os.fork()) == 0:
        try:
            os._exit(len(list(lines)) != 1200)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    # It exits in the middle of a pass.
    script = "import pickle, sys; it = iter(pickle.load(sys.stdin.buffer)); print(len(next(it)))"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(
        [sys.executable, "-c", script],
        input=pickle.dumps(lines),
        capture_output=True,
        env=environment,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"1\n", b"")
