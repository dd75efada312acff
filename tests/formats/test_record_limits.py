"""max_record_bytes, on the readers whose records are whole files or blobs."""

import gzip

import pytest
from support.tfrecords import checked, frame
from test_webdataset import pack, write

import headrace as hr

SIZES = [100, 101, 5_000_000, 7]


def tfrecord(folder, compress, **limit):
    # Only the sizes matter, and a record that is refused has no checksum taken.
    data = b"".join(frame([bytes(size)]) if size < 1000 else claim(size) for size in SIZES)
    return hr.read_tfrecord(write(folder / "a", compress(data)), **limit).map(hr.col("record"))


def claim(size):
    return checked(size.to_bytes(8, "little")) + bytes(size + 4)


def webdataset(folder, compress, **limit):
    data = pack({f"{i}.bin": bytes(size) for i, size in enumerate(SIZES)})
    return hr.read_webdataset(write(folder / "a", compress(data)), **limit).map(hr.col("bin"))


def image_folder(folder, compress, **limit):
    for i, size in enumerate(SIZES):
        write(folder / "class" / f"{i}.jpg", bytes(size))
    return hr.read_image_folder(folder, **limit).map(hr.col("image"))


@pytest.mark.parametrize(
    ("read", "compress", "place"),
    [
        (tfrecord, bytes, "record 1"),
        (tfrecord, gzip.compress, "record 1"),
        (webdataset, bytes, 'sample "1"'),
        (webdataset, gzip.compress, 'sample "1"'),
        (image_folder, None, "1.jpg"),
    ],
)
def test_a_record_over_the_limit_fails_in_its_place_and_takes_no_memory(
    tmp_path, read, compress, place
):
    dataset = read(tmp_path, compress, max_record_bytes=100)
    with pytest.raises(hr.DataError, match=f"{place}: .*101 bytes.*of 100.*raise max_record_bytes"):
        list(dataset)
    dataset = dataset.ignore_errors()
    assert list(map(len, dataset)) == [100, 7]
    assert dataset.stats()["skipped"] == 2
    assert dataset.stats()["peak_bytes"] < max(SIZES)

    with pytest.raises(hr.PlanError, match="max_record_bytes is 0"):
        read(tmp_path, compress, max_record_bytes=0)


def test_a_samples_members_share_the_limit_unless_they_are_left_out(tmp_path):
    shard = write(tmp_path / "a.tar", pack({"a.x": bytes(60), "a.y": bytes(60)}))
    with pytest.raises(hr.DataError, match=r'"a\.y", the sample has 120 bytes'):
        list(hr.read_webdataset(shard, max_record_bytes=100))
    assert list(hr.read_webdataset(shard, "y", max_record_bytes=100)) == [{"y": bytes(60)}]


def zstd_with_window(data, log):
    """Return a frame of one stored block, as `zstd --long` heads it when it reads a pipe."""
    header = b"\x28\xb5\x2f\xfd\0" + bytes([(log - 10) << 3])
    return header + (len(data) << 3 | 1).to_bytes(3, "little") + data


@pytest.mark.parametrize(
    ("read", "data"), [(hr.read_tfrecord, frame([b"a"])), (hr.read_webdataset, pack({"a.x": b"a"}))]
)
def test_the_limit_bounds_a_zstd_window(tmp_path, read, data):
    def count(log, limit):
        path = write(tmp_path / "a", zstd_with_window(data, log))
        return len(list(read(path, max_record_bytes=limit)))

    assert count(27, 1) == count(28, 2**27) == count(31, None) == 1
    with pytest.raises(hr.Error, match=r"window.*max_record_bytes"):
        count(28, 2**27 - 1)
