"""`--ray`, against a real Ray in namespaces of its own, from which it reaches nothing."""

import contextlib
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import Future
from pathlib import Path
from unittest.mock import Mock

import pytest

from helpers import COMMAND, count_lines, read_results
from kabale_agents.weights import load_weights
from kabale_env.games import find_game
from kabale_training import benchmark
from kabale_training.workers import cluster
from kabale_training.workers.pool import Job
from kabale_training.workers.workload import Workload

ray = pytest.importorskip("ray")

# When the first process of a PID namespace ends, so do all the others: no Ray is left behind.
UNSHARE = "unshare --user --map-root-user --net --pid --fork --kill-child --mount-proc"
ISOLATED = [*UNSHARE.split(), "sh", "-ec"]
LOOPBACK = "PATH=$PATH:/usr/sbin:/sbin; ip link set lo up\n"
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

BENCHMARK = "benchmark kabale --agent user_agents:Troubled --agent ppo --games 200"
SOLVE = "solve kabale --games 30 --seconds 60"
TRAIN = (
    "train kabale --policy mlp --steps 512 --threads 1 --set envs=32,rollout_steps=8,batch_size=64"
)
SCRIPT = """
{python} -m ray.scripts.scripts start --head --node-ip-address 127.0.0.1 --port 6379 \\
    --include-dashboard false --disable-usage-stats \\
    --num-cpus 2 --object-store-memory 100000000 --temp-dir {temp}
touch 'die once'
{kabale} {benchmark} --ray 127.0.0.1:6379 --json killed.json
{kabale} {solve} --ray 127.0.0.1:6379 --json solved.json
{kabale} {train} --ray 127.0.0.1:6379 --seeds 0,1 --out seeds
mv games killed-games

touch hang
{kabale} {benchmark} --ray 127.0.0.1:6379 --json resumed.json &
until [ -e hanging ] && [ "$(wc -l < resumed.json.partial)" -gt 1 ]; do kill -0 $!; sleep 0.1; done
kill -9 $!
cp resumed.json.partial journal
rm hang
{kabale} {benchmark} --ray 127.0.0.1:6379 --json resumed.json --resume

if {kabale} {solve} --ray 127.0.0.1:1 2> refused; then exit 1; fi
"""
# The second node has a network and processes of its own, joined to the first by a veth pair.
TWO_NODES = """
ray="{python} -m ray.scripts.scripts start --disable-usage-stats --object-store-memory 100000000"
unshare --net sleep 900 &
far=$!
until [ "$(readlink /proc/$far/ns/net)" != "$(readlink /proc/$$/ns/net)" ]; do sleep 0.05; done
ip link add near type veth peer name far netns $far
ip address add 10.77.0.1/24 dev near
ip link set near up
ip route add default dev near
nsenter --net --target $far sh -ec "ip address add 10.77.0.2/24 dev far
    ip link set far up; ip link set lo up; ip route add default dev far"
export RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=1  # with 0, Linux too allows only one node
export GRPC_ENABLE_FORK_SUPPORT=0  # as docs/long-runs.md advises for ray://
export RAY_health_check_initial_delay_ms=0 RAY_health_check_period_ms=1000
$ray --head --node-ip-address 10.77.0.1 --port 6379 --include-dashboard false --num-cpus 1 \\
    --ray-client-server-port 10001 --temp-dir {temp}
start_far_node() {{
    rm -f joined
    nsenter --net --target $far unshare --pid --fork --kill-child --mount-proc sh -ec \\
        "$ray --address 10.77.0.1:6379 --node-ip-address 10.77.0.2 --num-cpus 1
        touch joined; sleep 900" &
    node=$!
    until [ -e joined ]; do kill -0 $node; sleep 0.1; done
}}

mkdir far; touch hang far/hang  # both hang, so that the near node cannot finish alone
TROUBLE=$PWD/far start_far_node
export TROUBLE=$PWD
{kabale} {benchmark} --games 600 --ray 10.77.0.1:6379 --json killed.json &
run=$!
until [ -e far/hanging ]; do kill -0 $run; sleep 0.1; done
kill -9 $node
rm hang
wait $run
{kabale} {solve} --ray ray://10.77.0.1:10001 --json client.json

mkdir -p old/kabale_env; echo '__version__ = "0.0.1"' > old/kabale_env/__init__.py
echo 'import kabale_env' > old/sitecustomize.py
PYTHONPATH=$PWD/old start_far_node
if {kabale} {solve} --games 2000 --ray 10.77.0.1:6379 2> refused; then exit 1; fi
"""


def can_isolate():
    try:
        return (
            subprocess.run([*ISOLATED, LOOPBACK], capture_output=True, timeout=60).returncode == 0
        )
    except FileNotFoundError:
        return False


def in_namespaces(test):
    needs = pytest.mark.skipif(not can_isolate(), reason="needs Linux namespaces, unshare and ip")
    return pytest.mark.slow(needs(test))


def run_isolated(script):
    with tempfile.TemporaryDirectory() as temp:  # Ray's sockets need a short path
        names = {"python": shlex.quote(sys.executable), "kabale": shlex.join(COMMAND)}
        script = LOOPBACK + script.format(
            benchmark=BENCHMARK, solve=SOLVE, train=TRAIN, temp=temp, **names
        )
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        result = subprocess.run(
            [*ISOLATED, script],
            env=os.environ | QUIET | token,
            capture_output=True,
            text=True,
            timeout=900,
        )
    assert result.returncode == 0, result.stderr


@in_namespaces
def test_ray_gives_the_local_results_through_a_killed_worker_and_a_resume(kabale, user_agents):
    kabale(f"{BENCHMARK} --jobs 1 --json local.json")
    kabale(f"{SOLVE} --jobs 1 --json local-solved.json")
    (user_agents / "games").unlink()
    run_isolated(SCRIPT)
    assert count_lines("killed-games") == 210
    assert count_lines("journal") > 1
    assert read_results("killed.json") == read_results("local.json") == read_results("resumed.json")
    assert read_results("solved.json") == read_results("local-solved.json")
    kabale(f"{TRAIN} --seed 1 --out local")
    local, far = (
        load_weights(Path(run, "last.npz"), find_game("kabale"))
        for run in ("local", "seeds/seed-1")
    )
    assert local.digest() == far.digest()
    assert "no Ray cluster answers" in (user_agents / "refused").read_text("utf-8")


@in_namespaces
def test_two_nodes_give_the_local_results_though_one_is_killed(kabale, user_agents):
    kabale(f"{BENCHMARK} --games 600 --json local.json")
    kabale(f"{SOLVE} --json local-solved.json")
    run_isolated(TWO_NODES)
    assert count_lines("far/games") == 60
    assert read_results("killed.json") == read_results("local.json")
    assert read_results("client.json") == read_results("local-solved.json")
    assert "has kabale 0.0.1" in (user_agents / "refused").read_text("utf-8")


@pytest.mark.parametrize(
    "error",
    [
        ray.exceptions.OutOfMemoryError("out of memory"),
        ray.exceptions.RuntimeEnvSetupError("out of memory"),
        ray.exceptions.ObjectLostError("0" * 56, None, "out of memory"),
    ],
)
def test_rays_own_errors_keep_their_cause(error):
    message = str(cluster._explained(error))
    assert type(error).__name__ in message
    assert "out of memory" in message


def test_joining_outlasts_a_few_aborted_client_servers_and_no_more(monkeypatch):
    aborted = ConnectionAbortedError("Starting Ray client server failed")
    monkeypatch.setattr(ray, "init", Mock(side_effect=[aborted, aborted, None]))
    with cluster.joined("auto"):
        assert ray.init.call_count == 3

    monkeypatch.setattr(ray, "init", Mock(side_effect=aborted))
    with pytest.raises(ValueError, match="client server failed"), cluster.joined("auto"):
        pass


@pytest.mark.parametrize(
    ("cores", "device", "asked"),
    [(1, "cpu", (1, 0)), (4, "cpu", (4, 0)), (2, "cuda:0", (2, 1)), (4, "cuda", None)],
)
def test_a_task_reserves_its_threads_and_its_gpu(monkeypatch, cores, device, asked):
    function, done = Mock(), Future()
    done.set_result({})
    function.options.return_value.remote.return_value.future.return_value = done
    monkeypatch.setattr(ray, "remote", lambda **_: lambda _: function)
    nodes = [{"Resources": {"CPU": 4}}, {"Resources": {"CPU": 2, "GPU": 1}}]
    monkeypatch.setattr(ray, "nodes", lambda: nodes)
    workload = Workload()
    workload.cores, workload.device = cores, device
    results = cluster.on_ray(iter([Job(workload, 0, [])]), 1)
    if asked is None:
        with pytest.raises(ValueError, match="no node of the cluster has 4 cores and 1 GPUs"):
            list(results)
    else:
        assert len(list(results)) == 1
        function.options.assert_called_once_with(num_cpus=asked[0], num_gpus=asked[1])


def test_the_machine_that_submits_work_for_a_gpu_needs_none(folder, monkeypatch):
    class SubmittedError(Exception):
        pass

    def submit(jobs, most_at_once):
        workload = next(jobs).workload
        raise SubmittedError(workload.device, workload.agent.source.keys["device"])

    monkeypatch.setattr(cluster, "joined", lambda address: contextlib.nullcontext())
    monkeypatch.setattr(cluster, "on_ray", submit)
    with pytest.raises(ValueError, match="cannot use device"):
        benchmark("KlondikeDraw3", "cards@device=cuda:99", games=1, jobs=0)
    with pytest.raises(SubmittedError) as submitted:
        benchmark("KlondikeDraw3", "cards@device=cuda:99", games=1, ray="auto")
    assert submitted.value.args == ("cuda:99", "cuda:99")


def test_a_node_with_another_python_or_ray_is_a_mistake_of_one_line(kabale, monkeypatch):
    mismatch = RuntimeError("Version mismatch: The cluster was started with:\n    Python: 3.11.1")
    monkeypatch.setattr(ray, "init", Mock(side_effect=mismatch))
    assert "Version mismatch" in kabale("solve kabale --games 1 --ray auto", status=2).err
