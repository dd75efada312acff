"""An Audio column of Hugging Face's datasets is decoded, however it is stored."""

import io

import datasets
import numpy as np
import pytest
import soundfile
from support.sample_files import tone

import headrace as hr

FILES = [tone(0.1), tone(0.2)]
SAMPLES = [soundfile.read(io.BytesIO(file), dtype="float32")[0] for file in FILES]


def with_audio(values):
    return datasets.Dataset.from_dict({"audio": values}).cast_column("audio", datasets.Audio())


def check(rows, audio):
    for got, want in zip(rows.map(audio), SAMPLES, strict=True):
        np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("rate", [None, 16_000])
def test_a_column_is_decoded_from_parquet_arrow_and_memory(tmp_path, rate):
    stored = with_audio([{"bytes": file, "path": None} for file in FILES])
    stored.to_parquet(tmp_path / "train.parquet")
    stored.save_to_disk(tmp_path / "saved")
    for rows in (
        hr.read_parquet(tmp_path / "train.parquet"),
        hr.read_arrow(tmp_path / "saved"),
        hr.Dataset.from_arrow(stored.with_format("arrow")[:]),
        hr.Dataset.from_sequence(stored.cast_column("audio", datasets.Audio(decode=False))),
    ):
        check(rows, hr.col("audio").decode_audio(rate))
        assert list(rows.map(hr.col("audio").audio_duration())) == [0.1, 0.2]


def test_a_column_of_paths_is_read_by_name(tmp_path):
    paths = [tmp_path / "0.wav", tmp_path / "1.wav"]
    for path, file in zip(paths, FILES):
        path.write_bytes(file)
    rows = hr.Dataset.from_arrow(with_audio([*map(str, paths)]).with_format("arrow")[:])
    check(rows, hr.col("audio")["path"].read_file(tmp_path).decode_audio())
    with pytest.raises(hr.DataError, match=r"is null.*read_file"):
        list(rows.map(hr.col("audio").decode_audio(16_000)))
