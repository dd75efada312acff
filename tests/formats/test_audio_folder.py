"""read_audio_folder. What it shares with read_image_folder is tested there."""

import json

import pyarrow as pa
import pyarrow.parquet
import pytest

import headrace as hr

ROWS = [{"file_name": "007", "text": "a, b"}, {"file_name": "deep/é.wav", "text": "c"}]


def write(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(name.encode())


def test_files_are_labelled_by_their_folders(tmp_path):
    names = ["no/1.WAV", "no/deep/2.flac", "yes/3.mp3", "yes/4.ogg", "yes/5.opus"]
    write(tmp_path, *names, "yes/notes.txt", "yes/cover.jpg", "yes/._3.mp3")
    folder = hr.read_audio_folder(tmp_path)
    assert (folder.class_names, len(folder)) == (["no", "yes"], 5)
    want = [{"audio": n.encode(), "label": n.startswith("yes"), "path": n} for n in names]
    assert list(folder) == want
    renumbered = hr.read_audio_folder(tmp_path, class_names=["yes", "maybe", "no"])
    assert [row["label"] for row in renumbered.select("label")] == [2, 2, 0, 0, 0]


def test_what_is_left_out_is_named(tmp_path):
    write(tmp_path, "no/1.wav", "no/2.m4a", "3.wav")
    with pytest.warns(hr.PipelineWarning, match="read_audio_folder: 2 audio files, such as 3.wav"):
        assert len(hr.read_audio_folder(tmp_path)) == 1


def test_a_metadata_file_is_not_passed_over_in_silence(tmp_path):
    write(tmp_path, "train/1.wav", "train/metadata.csv")
    with pytest.warns(hr.PipelineWarning, match='pass metadata="train/metadata.csv"'):
        hr.read_audio_folder(tmp_path)
    with pytest.raises(hr.PlanError, match='pass metadata="metadata.csv"'):
        hr.read_audio_folder(tmp_path / "train")


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_a_metadata_file_gives_the_rows(tmp_path, kind):
    write(tmp_path, "train/007", "train/deep/é.wav", "train/unlisted.wav")
    (tmp_path / "train/metadata.csv").write_text('file_name,text\n007,"a, b"\ndeep/é.wav,c\n')
    (tmp_path / "train/metadata.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    pyarrow.parquet.write_table(pa.Table.from_pylist(ROWS), tmp_path / "train/metadata.parquet")
    rows = hr.read_audio_folder(tmp_path, metadata=f"train/metadata.{kind}")
    assert list(rows) == [{**row, "audio": f"train/{row['file_name']}".encode()} for row in ROWS]
    (tmp_path / "train/007").unlink()
    with pytest.raises(hr.DataError, match="007"):
        list(rows)


def test_wrong_arguments_are_named(tmp_path):
    with pytest.raises(hr.PlanError, match="has no audio files"):
        hr.read_audio_folder(tmp_path)
    with pytest.raises(hr.PlanError, match="must end in .csv"):
        hr.read_audio_folder(tmp_path, metadata="metadata.xlsx")
    with pytest.raises(hr.PlanError, match="omit class_names"):
        hr.read_audio_folder(tmp_path, metadata="metadata.csv", class_names=["a"])
