"""Starts the processes of a job on this host, which talk over loopback only."""

import contextlib
import os
import socket
import subprocess
import sys


@contextlib.contextmanager
def reserved_port():
    """Hold a port that the system gives to nobody else, and that a server can still listen on."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def start(*arguments, **variables):
    environment = {
        **os.environ,
        "PYTHONPATH": os.pathsep.join(sys.path),
        "GLOO_SOCKET_IFNAME": "lo",
        "OMP_NUM_THREADS": "1",
        "RES_OPTIONS": "attempts:0",  # PyTorch would ask the name server what loopback is called.
        **variables,
    }
    command = [sys.executable, *map(str, arguments)]
    return subprocess.Popen(
        command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def finish(process):
    """Return a process's status and output. A launcher that hangs is asked to end its ranks."""
    try:
        output, _ = process.communicate(timeout=240)
    except subprocess.TimeoutExpired:
        process.terminate()
        raise
    return process.returncode, output


def torchrun(*arguments):
    """Run a script on two ranks. The port is the system's choice, so no other test can take it."""
    options = "--nproc-per-node=2 --local-addr=127.0.0.1 --rdzv-backend=c10d"
    meeting = "--rdzv-endpoint=127.0.0.1:0", "--rdzv-conf=is_host=true"
    return finish(start("-m", "torch.distributed.run", *options.split(), *meeting, *arguments))
