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
from kabale_training.workers.workload import Chunk, Runner, Workload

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
            may_work_next_time = isinstance(error, ConnectionAbortedError)
            if not (may_work_next_time and tries_left):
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

        nodes_version = getattr(kabale_env, "__version__", "0.1.0")
        if nodes_version != version:
            raise ValueError(
                f"the node {socket.gethostname()} has kabale {nodes_version}, "
                f"and this machine {version}"
            )
        from kabale_training.workers.cluster import run_pickled

        return run_pickled(job)

    def jobs_at_once() -> int:
        """Twice the cores keeps every worker fed, and asks an autoscaler for more."""
        return most_at_once or 2 * int(ray.cluster_resources().get("CPU", 1))

    def start(job: Job) -> Any:
        task = remote.options(**_reservation(job.workload, nodes))
        return task.remote(__version__, pickle.dumps(job)).future()

    remote = ray.remote(max_retries=RETRIES)(run_on_node)
    nodes = ray.nodes()  # type: ignore[no-untyped-call]
    try:
        yield from as_finished(waiting, start, jobs_at_once)
    except ray.exceptions.RayError as error:
        raise _explained(error) from None


def _reservation(workload: Workload[Any], nodes: list[dict[str, Any]]) -> dict[str, int]:
    """What one chunk asks Ray for. If no node had that much, Ray would wait for ever."""
    cores = workload.cores
    gpus = 1 if workload.device.startswith("cuda") else 0
    fits_any_node = cores == 1 and gpus == 0  # also one that an autoscaler has yet to start
    offers = (node["Resources"] for node in nodes)
    fits_a_node = any(has.get("CPU", 0) >= cores and has.get("GPU", 0) >= gpus for has in offers)
    if not (fits_any_node or fits_a_node):
        raise ValueError(f"no node of the cluster has {cores} cores and {gpus} GPUs")
    return {"num_cpus": cores, "num_gpus": gpus}


def _explained(error: Any) -> Exception:
    from ray import exceptions

    if not isinstance(error, exceptions.RayTaskError):
        return StopRunError(f"Ray failed with {type(error).__name__} ({str(error)[:600]})")
    if isinstance(error.cause, StopRunError):
        return StopRunError(error.cause)
    return ValueError(f"on a Ray worker: {error.cause}")


_worker_of_this_process = functools.cache(Worker)


def run_pickled(pickled: bytes) -> Chunk:
    job: Job = pickle.loads(pickled)
    runner = _worker_of_this_process() if job.workload.needs_isolation else Runner()
    return run_job(runner, job)
