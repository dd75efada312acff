"""Patterns match in a bucket what they match on a disk."""

import pytest

import headrace as hr

NAMES = [
    *("a-0.tar", "a-1.tar", "a-10.tar", "b.txt", "empty", "odd [1] &+%2F=é.tar"),
    *("_SUCCESS", ".hidden.tar", "a-0.tar.crc", "_temporary/0.tar", ".git/x.tar"),
    *("sub/c.tar", "sub/deep/d.tar", "sub/deep/sub/e.txt", "sub.tar/f.tar", "subway/g.tar"),
    "{x,y}.tar",
]
PATTERNS = [
    *(
        "",
        "*",
        "*.tar",
        "a-?.tar",
        "a-[!0]*",
        "a-{0..1}.tar",
        "{sub,b.txt}",
        "empty",
        "_*",
        ".*.tar",
    ),
    *("sub", "sub/", "sub*", "*/*.tar", "*/deep", "s*/d*/*", "odd [1] &+%2F=é.tar", "_temporary"),
    *("**", "**/*.tar", "sub/**", "**/deep", "**/sub/*", "**/sub/**/*.t??", "**/d.tar"),
    "{x,y}.tar",
]


def listed(root, pattern):
    return [path.removeprefix(root) for path in hr.Dataset.list_files(f"{root}/{pattern}")]


def test_patterns_match_as_they_do_locally(bucket, tmp_path):
    for name in NAMES:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"" if name == "empty" else b"x")
    bucket.mirror(tmp_path)
    for pattern in PATTERNS:
        assert listed(bucket.url, pattern) == listed(str(tmp_path), pattern), pattern


def test_a_listing_is_read_to_its_last_page(bucket):
    def shorten_pages(request):  # Which a signature would not survive.
        request.target = request.target.replace("maxResults=1000", "maxResults=10")

    bucket.link.fault = shorten_pages
    names = [f"/{n:04}" for n in range(1005 if bucket.scheme == "s3" else 15)]
    for name in names:
        bucket.put(name[1:], b"")
    assert listed(bucket.url, "*") == names
    assert len(bucket.link.requests) == 2


def test_a_glob_asks_only_for_its_fixed_start(s3):
    s3.put("train-0.tar", b"x")
    assert listed(s3.url, "train-*.tar") == ["/train-0.tar"]
    (request,) = s3.link.requests
    assert f"prefix={s3.prefix}%2Ftrain-" in request.target


@pytest.mark.parametrize(
    ("pattern", "complaint"),
    [
        ("*.tgz", r"no object matches .*/\*\.tgz"),
        ("b.tar", r"/b\.tar: the server answered 404"),
        ("a-{0..99999999999}.tar", r"/a-1\.tar: the server answered 404.*Every member"),
        ("text", r'only others such as "a\.txt"'),
    ],
)
def test_no_match_is_an_error(bucket, pattern, complaint):
    bucket.put("a-0.tar", b"x")
    bucket.put("text/a.txt", b"x")
    with pytest.raises(hr.PlanError, match=complaint):
        hr.read_webdataset(f"{bucket.url}/{pattern}")


def test_a_web_server_takes_braces_but_no_wildcard(web):
    for n in range(3):
        web.put(f"{n}.txt", b"%d" % n)
    assert [line["text"] for line in hr.read_text(web.url + "/{0..2}.txt")] == ["0", "1", "2"]
    for pattern in ("*.txt", ""):
        with pytest.raises(hr.PlanError, match=r"cannot be listed.*use braces"):
            hr.read_text(f"{web.url}/{pattern}")


def test_local_and_remote_files_mix(s3, tmp_path):
    (tmp_path / "b.txt").write_text("b")
    paths = [s3.put("a.txt", b"a"), tmp_path / "b.txt", s3.put("c.txt", b"c")]
    assert [line["text"] for line in hr.read_text(paths)] == ["a", "b", "c"]
