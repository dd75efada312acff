"""What happens when a store fails, refuses or changes, and that no secret gets out."""

import base64
import itertools
import json
import os
import signal
import threading
import warnings

import pytest
from support import remote_files
from support.remote_files import READERS, shard

import headrace as hr
from bench import stores


def first(*faults):
    pending = list(faults)
    return lambda request: pending.pop(0) if pending else None


def upload(place, kind):
    for name in remote_files.names(kind):
        place.put(name, remote_files.contents()[name])


def uploaded(place, kind):
    upload(place, kind)
    return READERS[kind](f"{place.url}/{kind}")


@pytest.mark.parametrize("fault", ["cut", "stall"])
def test_a_broken_answer_is_continued_from_its_last_byte(web, fault, monkeypatch):
    monkeypatch.setenv("HEADRACE_STORAGE_TIMEOUT", "0.5" if fault == "stall" else "60")
    text = os.urandom(20_000).hex()
    lines = hr.read_text(web.put("a.txt", text.encode()))
    web.reads()
    web.link.fault = lambda request: fault if request.span[0] == 0 else None
    assert list(lines) == [{"text": text}]
    assert {request.span for request in web.reads()} == {(0, 40_000), (20_000, 40_000)}


def test_retries_end_with_an_error_that_names_the_object(place, monkeypatch):
    monkeypatch.setenv("HEADRACE_STORAGE_RETRIES", "2")
    lines = hr.read_text([place.put("a.txt", b"a"), place.put("b.txt", b"b")])
    place.reads()
    place.link.fault = lambda request: 503 if "a.txt" in request.target else None
    with pytest.raises(hr.DataError, match=rf"{place.url}/a\.txt: 3 attempts .* 503"):
        list(lines)
    assert sum("a.txt" in request.target for request in place.reads()) == 3


@pytest.mark.filterwarnings("ignore:cache.. follows a random step")
@pytest.mark.parametrize("kind", ["tar", "parquet", "arrow", "photos"])
def test_a_missing_object_can_be_skipped_but_an_outage_is_never_skipped_or_cached(
    s3, kind, tmp_path
):
    rows, victim = uploaded(s3, kind), remote_files.names(kind)[1][-11:].split("=")[-1]
    if kind == "arrow":  # Shuffled, each good row beside a missing one would be a request.
        rows = hr.read_arrow(f"{s3.url}/arrow")
    count = len(list(rows))
    for cached in (rows.with_options(seed=0).cache(), rows.with_options(seed=0).cache(tmp_path)):
        s3.link.fault = lambda request: 403 if request.target.endswith(victim) else None
        with pytest.raises(hr.DataError, match="403"):
            list(cached.ignore_errors())
        s3.link.fault = first()
        assert len(list(cached)) == count
    s3.link.fault = lambda request: 404 if request.target.endswith(victim) else None
    assert 0 < len(list(rows.ignore_errors(1000))) < count


@pytest.mark.parametrize("status", [403, 404])
@pytest.mark.parametrize("kind", ["tar", "parquet", "arrow", "photos"])
def test_a_refusal_is_not_retried(s3, kind, status):
    rows = uploaded(s3, kind)
    victim = remote_files.names(kind)[1]
    s3.reads()
    s3.link.fault = lambda request: status if victim[-6:] in request.target else None
    with pytest.raises(hr.DataError, match=rf"{s3.url}/{kind}/.*the server answered {status}"):
        list(rows)
    refused = [(r.target, r.span) for r in s3.reads() if victim[-6:] in r.target]
    assert len(refused) == len(set(refused))


@pytest.mark.parametrize("kind", ["parquet", "arrow", "npz"])
def test_a_store_that_fails_at_a_footer_is_not_taken_for_a_damaged_file(s3, kind):
    upload(s3, kind)
    s3.link.fault = lambda r: 403 if r.span and ("/1." in r.target or "D1/" in r.target) else None
    with pytest.raises(hr.DataError, match=rf"{s3.url}/{kind}/.*1.*403"):
        READERS[kind](f"{s3.url}/{kind}")


@pytest.mark.parametrize("kind", ["tar", "parquet", "lz4", "csv"])
def test_a_failure_is_not_among_what_a_restore_passes_over(s3, kind):
    upload(s3, kind)
    rows = READERS[kind](s3.url + "/" + remote_files.names(kind)[0])
    with iter(rows) as iterator:
        list(itertools.islice(iterator, 5))
        state = iterator.state_dict()
    s3.link.fault = lambda request: 403
    with pytest.raises(hr.DataError, match="403"), iter(rows) as iterator:
        iterator.load_state_dict(state)
        list(iterator)


def test_an_object_that_changes_in_the_middle_of_a_read_is_an_error(place):
    data = shard(range(100))
    samples = hr.read_webdataset(place.put("a.tar", data)).with_options(optimize=False)
    with iter(samples) as iterator:
        next(iterator)
        place.put("a.tar", data[:-1] + b"x")
        with pytest.raises(hr.DataError, match=r"a\.tar.*has changed since it was listed"):
            list(iterator)


def test_a_wrong_key_is_refused_and_no_key_reads_a_public_bucket(s3, monkeypatch):
    url = s3.put("a.txt", b"private")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
    with pytest.raises(hr.PlanError, match=rf"{url}: .*403 .*SignatureDoesNotMatch") as caught:
        hr.read_text(url)
    assert "hunter2" not in str(caught.value)
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    with pytest.raises(hr.PlanError, match=r"403 .*no credentials were found"):
        hr.read_text(url)
    assert list(hr.read_text(f"s3://{stores.PUBLIC}/ready")) == [{"text": "ready"}]


def test_a_profile_gives_credentials_and_the_endpoint(s3, monkeypatch, tmp_path):
    issued = {"Version": 1, "AccessKeyId": stores.KEY_ID, "SecretAccessKey": stores.SECRET_KEY}
    (tmp_path / "good").write_text(json.dumps(issued))
    (tmp_path / "bad").write_text(json.dumps(issued)[:-1])
    (tmp_path / "config").write_text(
        "".join(
            f"[profile {name}]\ncredential_process = cat {tmp_path / name}\n"
            for name in ("good", "bad")
        )
    )
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "good")
    url = s3.put("a.txt", b"private")
    assert list(hr.read_text(url)) == [{"text": "private"}]
    monkeypatch.setenv("AWS_PROFILE", "bad")
    with pytest.raises(hr.PlanError, match="credential_process failed") as caught:
        hr.read_text(url)
    assert stores.SECRET_KEY not in str(caught.value)


def test_closing_does_not_wait_for_a_silent_server(s3, monkeypatch):
    monkeypatch.setenv("HEADRACE_STORAGE_TIMEOUT", "3600")
    for kind in ("tar", "parquet", "arrow", "photos"):
        s3.link.fault, asked = first(), threading.Event()
        upload(s3, kind)
        iterator = iter(READERS[kind](f"{s3.url}/{kind}"))
        s3.link.fault = lambda request, asked=asked: (asked.set(), "stall")[1]
        closer = threading.Thread(target=lambda a=asked, i=iterator: (a.wait(), i.close()))
        closer.start()
        with pytest.raises((StopIteration, hr.Error)) as caught:
            next(iterator)
        closer.join()
        assert not isinstance(caught.value, hr.DataError)


@pytest.mark.usefixtures("ctrl_c_raises")
def test_ctrl_c_breaks_into_a_listing(s3):
    returned, retries = threading.Event(), []

    def interrupt(request):
        s3.link.fault = retries.append
        signal.raise_signal(signal.SIGINT)  # On this thread, as the system may choose to.
        returned.wait()

    s3.link.fault = interrupt
    with pytest.raises(KeyboardInterrupt):
        hr.read_text(f"{s3.url}/*")
    assert not retries, "the listing went on until its request had stalled"
    returned.set()


def signed(web, name, secret="hunter2"):
    return f"{web.url}/{name}?token={secret}".replace("://", "://user:opensesame@")


def test_secrets_reach_the_server_and_nothing_else(web, tmp_path, caplog):
    web.put("a.tar", shard(range(3))[:-60_000])
    told, logins = [], set()
    web.link.fault = lambda request: logins.add(request.headers.pop("authorization"))
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        for secret in ("hunter2", "hunter2-again"):
            samples = hr.read_webdataset(signed(web, "a.tar", secret), ["cls"])
            cached = samples.cache(tmp_path / "cache").ignore_errors().with_options(trace=True)
            assert all(secret in request.target for request in web.reads())
            with iter(cached) as iterator:
                next(iterator)
                told += [iterator.state_dict(), list(iterator), iterator.stats(), repr(iterator)]
                told += [iterator.explain(), repr(cached), cached._repr_html_()]
                iterator.save_trace(tmp_path / "trace.json")
            # The cache outlives the signature.
            assert bool(web.reads()) == (secret == "hunter2")
    assert logins == {"Basic " + base64.b64encode(b"user:opensesame").decode()}
    told += [warning.message for warning in warned]
    told += [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    for fault in (403, 404, 400):
        web.link.fault = lambda request, fault=fault: fault
        for attempt in (
            lambda: list(samples),
            lambda: hr.read_parquet(signed(web, "a.tar")),
            lambda: hr.read_text(signed(web, "{0..3}.txt")),
            lambda: hr.read_text(signed(web, "*.txt")),
            lambda: hr.read_image_folder(signed(web, "photos")),
        ):
            with pytest.raises(hr.Error, match=web.url) as caught:
                attempt()
            told.append(caught.value)
    told.append(caplog.text)
    assert "a.tar" in str(told)
    assert "hunter2" not in str(told)
    assert "opensesame" not in str(told)


def test_urls_that_differ_only_in_their_queries_are_different_files(web):
    url = web.put("a.parquet", remote_files.contents()["parquet/day=0/0.parquet"])
    rows = hr.read_parquet([f"{url}?part=1", f"{url}?part=2"])
    web.link.fault = lambda request: 404 if "part=2" in request.target else None
    with pytest.raises(hr.DataError, match=r"a\.parquet#2"), iter(rows) as iterator:
        assert len(list(itertools.islice(iterator, 400))) == 400
        next(iterator)
