"""Running chunks on a Ray cluster."""

import contextlib
import functools
import logging
import os
import pickle
import socket
from collections.abc import Iterator
from typing import Any

from kabale_env import __version__
from kabale_env.support.extras import needs_extra
from kabale_env.support.failures import StopRunError
from kabale_training.workers.pool import RETRIES, Finished, Job, as_finished, run_job
from kabale_training.workers.process import Worker
from kabale_training.workers.workload import Result, Runner

_TRIES_TO_JOIN = 4


def _check_reachable(address: str) -> None:
    """Ray itself would try for many minutes."""
    host, _, port = address.rpartition("//")[2].rpartition(":")
    if host and port.isdigit():
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        except (OSError, OverflowError) as error:
            raise ValueError(f"no Ray cluster answers at {address}: {error}") from None
    elif address not in ("auto", "local"):
        raise ValueError(f"a Ray address is HOST:PORT, ray://HOST:PORT or auto, not {address!r}")


@contextlib.contextmanager
def joined(address: str) -> Iterator[None]:
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    with needs_extra("ray"):
        import ray
    _check_reachable(address)
    # For each ray:// client the cluster forks a server, which gRPC sometimes aborts at birth.
    for tries_left in reversed(range(_TRIES_TO_JOIN)):
        try:
            ray.init(address, logging_level=logging.ERROR, include_dashboard=False)
            break
        except (ray.exceptions.RayError, RuntimeError, OSError, ValueError) as error:
            if not (tries_left and isinstance(error, ConnectionAbortedError)):
                raise ValueError(f"cannot join the Ray cluster at {address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


def on_ray(waiting: Iterator[Job], most_at_once: int) -> Finished:
    """With `most_at_once` at 0, the cluster's size decides."""
    import ray

    # Defined here, it travels as code, and so runs on a node with any kabale or none.
    def run_on_node(version: str, job: bytes) -> Any:
        import kabale_env

        if (own := getattr(kabale_env, "__version__", "0.1.0")) != version:
            node = socket.gethostname()
            raise ValueError(f"the node {node} has kabale {own}, and this machine {version}")
        from kabale_training.workers.cluster import run_pickled

        return run_pickled(job)

    def room() -> int:
        """Twice the cores keeps every worker fed, and asks an autoscaler for more."""
        return most_at_once or 2 * int(ray.cluster_resources().get("CPU", 1))

    def start(job: Job) -> Any:
        needs = {"CPU": job.workload.cores, "GPU": int(job.workload.device.startswith("cuda"))}
        has_it = (all(node["Resources"].get(k, 0) >= n for k, n in needs.items()) for node in nodes)
        if needs != {"CPU": 1, "GPU": 0} and not any(has_it):  # Ray would wait for ever
            raise ValueError(
                "no node of the cluster has {CPU} cores and {GPU} GPUs".format(**needs)
            )
        task = remote.options(num_cpus=needs["CPU"], num_gpus=needs["GPU"])
        return task.remote(__version__, pickle.dumps(job)).future()

    remote = ray.remote(max_retries=RETRIES)(run_on_node)
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    try:
        yield from as_finished(waiting, start, room)
    except ray.exceptions.RayError as error:
        raise _explained(error) from None


def _explained(error: Any) -> Exception:
    from ray import exceptions

    if not isinstance(error, exceptions.RayTaskError):
        return StopRunError(f"Ray failed with {type(error).__name__} ({str(error)[:600]})")
    is_ours = isinstance(error.cause, StopRunError)
    return StopRunError(error.cause) if is_ours else ValueError(f"on a Ray worker: {error.cause}")


_worker_of_this_process = functools.cache(Worker)


def run_pickled(pickled: bytes) -> Result:
    job: Job = pickle.loads(pickled)
    return run_job(_worker_of_this_process() if job.workload.needs_isolation else Runner(), job)
