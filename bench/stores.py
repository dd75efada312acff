"""Real object stores on loopback, for tests and benchmarks. scripts/setup.sh installs them."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

KEY_ID, SECRET_KEY = "headrace", "a-secret-key-for-tests"
PUBLIC, PRIVATE = "public", "private"
"""The buckets. In S3, only the first can be read without the key."""

_TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "headrace"
_PATIENCE = 120


def ask(
    port: int, method: str, target: str, body: bytes = b"", **headers: str
) -> tuple[int, bytes]:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=_PATIENCE)
    with contextlib.closing(connection):
        connection.request(
            method, target, body, {k.replace("_", "-"): v for k, v in headers.items()}
        )
        answer = connection.getresponse()
        return answer.status, answer.read()


def _demand(port: int, method: str, target: str, body: bytes = b"", **headers: str) -> None:
    status, text = ask(port, method, target, body, **headers)
    if status >= 300:
        raise OSError(f"{method} {target} gave {status}: {text[:200]!r}")


@dataclass(frozen=True)
class Store:
    scheme: str
    port: int
    upload_port: int

    def put(self, bucket: str, key: str, data: bytes) -> None:
        if self.scheme == "s3":
            _demand(self.upload_port, "PUT", f"/buckets/{bucket}/{quote(key)}", data)
        else:
            target = f"/upload/storage/v1/b/{bucket}/o?uploadType=media&name={quote(key, safe='')}"
            _demand(self.upload_port, "POST", target, data)

    def put_folder(self, bucket: str, prefix: str, folder: Path) -> None:
        for path in sorted(folder.rglob("*")):
            if path.is_file():
                self.put(bucket, f"{prefix}/{path.relative_to(folder)}", path.read_bytes())


def environment(url: str) -> dict[str, str]:
    """Variables that send both vendors' requests to one address, and keep them from any other."""
    return {
        "AWS_ENDPOINT_URL": url,
        "AWS_ENDPOINT_URL_S3": url,
        "AWS_ACCESS_KEY_ID": KEY_ID,
        "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_SESSION_TOKEN": "",
        "AWS_PROFILE": "",
        "AWS_REGION": "us-east-1",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "STORAGE_EMULATOR_HOST": url,
        "NO_GCE_CHECK": "true",
    }


def _program(pattern: str) -> str:
    found = sorted(_TOOLS.glob(pattern))
    if not found:
        raise FileNotFoundError(
            f"{_TOOLS / pattern} is missing. ./build.sh test python installs it."
        )
    return str(found[-1])


def _free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [s.getsockname()[1] for s in sockets]


Plan = tuple[list[str], Store, Callable[[], None]]
"""A server's command, the store that it will be, and a call that fails until it is ready."""


@contextlib.contextmanager
def _running(plan: Callable[[Path], Plan]) -> Iterator[Store]:
    # Another process can take a port between its choice and its use, and the server then exits.
    for _ in range(5):
        with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "w+") as log:
            command, store, prepare = plan(Path(folder))
            process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *command],
                cwd=folder,
                env={"HOME": folder, "PATH": os.defpath},
                stdout=log,
                stderr=log,
            )
            try:
                if _becomes_ready(process, prepare):
                    yield store
                    return
            finally:
                process.kill()
                process.wait()
                # SeaweedFS leaves these, at places that no option moves.
                for option in command:
                    if match := re.fullmatch(r"-(\w+)\.port\.grpc=(\d+)", option):
                        Path(f"/tmp/seaweedfs-{match[1]}-grpc-{match[2]}.sock").unlink(True)
            complaint = Path(log.name).read_text()[-2000:]
    raise RuntimeError(f"{command[0]} did not start:\n{complaint}")


def _becomes_ready(process: subprocess.Popen[bytes], prepare: Callable[[], None]) -> bool:
    deadline = time.monotonic() + _PATIENCE
    while process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError, http.client.HTTPException):
            prepare()
            return True
        time.sleep(0.05)
    return False


def seaweedfs() -> contextlib.AbstractContextManager[Store]:
    """An S3 server that checks signatures."""

    def plan(folder: Path) -> Plan:
        key = {"accessKey": KEY_ID, "secretKey": SECRET_KEY}
        identities = [
            {"name": "owner", "credentials": [key], "actions": ["Admin", "Read", "List", "Write"]},
            {"name": "anonymous", "actions": [f"Read:{PUBLIC}", f"List:{PUBLIC}"]},
        ]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        parts = ("master", "volume", "filer", "s3")
        names = [f"{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        ports = dict(zip(names, _free_ports(len(names)), strict=True))
        options = {
            **ports,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "dir": folder,
            "master.telemetry": "false",
            "master.peers": "none",
            # Objects stay in the filer, since no volume is made in the first 15 seconds.
            "filer.maxMB": 64,
            "filer.saveToFilerLimit": 64 << 20,
            "filer.localSocket": folder / "filer.sock",
            "s3.localSocket": folder / "s3.sock",
            "s3.config": folder / "s3.json",
            "s3.port.iceberg": 0,
        }
        store = Store("s3", ports["s3.port"], ports["filer.port"])

        def prepare() -> None:
            _demand(store.port, "GET", "/healthz")  # It starts last.
            for bucket in (PRIVATE, PUBLIC):
                store.put(bucket, "ready", b"ready")
            _demand(store.port, "GET", f"/{PUBLIC}/ready")

        flags = [f"-{name}={value}" for name, value in options.items()]
        return [_program("seaweedfs-*/bin/weed"), "server", "-s3", *flags], store, prepare

    return _running(plan)


def fake_gcs_server() -> contextlib.AbstractContextManager[Store]:
    def plan(folder: Path) -> Plan:
        (port,) = _free_ports(1)
        for bucket in (PRIVATE, PUBLIC):
            (folder / "data" / bucket).mkdir(parents=True)
        command = [
            _program("fake-gcs-server-*/fake-gcs-server"),
            *("-scheme=http", "-host=127.0.0.1", f"-port={port}", "-backend=memory"),
            *(f"-data={folder}/data", f"-public-host=127.0.0.1:{port}", "-log-level=error"),
        ]
        store = Store("gs", port, port)
        return command, store, lambda: store.put(PUBLIC, "ready", b"ready")

    return _running(plan)
