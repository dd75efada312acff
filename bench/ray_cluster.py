"""A Ray cluster of one node that contacts no address but loopback, for benchmarks and tests.

Import this before Ray, which reads some of the variables as it loads.
"""

import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from unittest import mock

os.environ.pop("RAY_ADDRESS", None)
os.environ.update(
    RAY_USAGE_STATS_ENABLED="0",
    RAY_USAGE_STATS_PROMPT_ENABLED="0",
    RAY_DATA_USAGE_DISABLED="1",
    # On any system, this keeps the node on loopback. Ray would otherwise find its own address by
    # opening a socket to a public name server.
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    GLOO_SOCKET_IFNAME="lo",
    RES_OPTIONS="attempts:0",  # PyTorch would ask the name server what loopback is called.
    RAY_AUTH_TOKEN=secrets.token_hex(32),  # Or Ray would save one in the home folder.
    # A loaded machine must not make Ray end workers, or give the node up.
    RAY_memory_monitor_refresh_ms="0",
    RAY_health_check_failure_threshold="100",
    RAY_ENABLE_UV_RUN_RUNTIME_ENV="0",  # Under `uv run`, Ray would build a new environment.
)


@contextmanager
def running(cpus: int, store_bytes: int, **resources: int) -> Iterator[None]:
    import ray
    from ray._private.node import Node

    os.environ["PYTHONPATH"] = os.pathsep.join(sys.path)  # Workers import what this process does.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # A socket's path must be short.
        # Even with the dashboard and usage reports off, the API server asks three clouds' metadata
        # services where it is, so it is not started. A count of 0 TPUs stops the like for those.
        with mock.patch.object(Node, "start_api_server"):
            ray.init(
                address="local",
                num_cpus=cpus,
                num_gpus=0,
                resources={"TPU": 0, **resources},
                object_store_memory=store_bytes,
                include_dashboard=False,
                log_to_driver=False,
                _temp_dir=folder,
            )
        try:
            yield
        finally:
            ray.shutdown()
