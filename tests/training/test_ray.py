"""`--ray`, against a real Ray that lives in namespaces of its own, with only a loopback device."""

import os
import secrets
import shlex
import subprocess
import sys
import tempfile

import pytest

from helpers import COMMAND, count_lines, read_results

# When the first process of a PID namespace ends, so do all the others: no Ray is left behind.
UNSHARE = "unshare --user --map-root-user --net --pid --fork --kill-child --mount-proc"
ISOLATED = [*UNSHARE.split(), "sh", "-ec"]
LOOPBACK = "PATH=$PATH:/usr/sbin:/sbin; ip link set lo up\n"
QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

BENCHMARK = "benchmark kabale --agent user_agents:Troubled --agent ppo --games 200"
SOLVE = "solve kabale --games 30 --seconds 60"
SCRIPT = """
{python} -m ray.scripts.scripts start --head --node-ip-address 127.0.0.1 --port 6379 \\
    --include-dashboard false --disable-usage-stats \\
    --num-cpus 2 --object-store-memory 100000000 --temp-dir {temp}
touch 'die once'
{kabale} {benchmark} --ray 127.0.0.1:6379 --json killed.json
{kabale} {solve} --ray 127.0.0.1:6379 --json solved.json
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


def can_isolate():
    try:
        return subprocess.run([*ISOLATED, LOOPBACK], capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


@pytest.mark.skipif(not can_isolate(), reason="needs Linux namespaces, unshare and ip")
def test_ray_gives_the_local_results_through_a_killed_worker_and_a_resume(kabale, user_agents):
    kabale(f"{BENCHMARK} --jobs 1 --json local.json")
    kabale(f"{SOLVE} --jobs 1 --json local-solved.json")
    (user_agents / "games").unlink()
    with tempfile.TemporaryDirectory() as temp:  # Ray's sockets need a short path
        names = {"python": shlex.quote(sys.executable), "kabale": shlex.join(COMMAND)}
        script = LOOPBACK + SCRIPT.format(benchmark=BENCHMARK, solve=SOLVE, temp=temp, **names)
        token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
        result = subprocess.run(
            [*ISOLATED, script],
            env=os.environ | QUIET | token,
            capture_output=True,
            text=True,
            timeout=600,
        )
    assert result.returncode == 0, result.stderr
    assert count_lines("killed-games") == 210
    assert count_lines("journal") > 1
    assert read_results("killed.json") == read_results("local.json") == read_results("resumed.json")
    assert read_results("solved.json") == read_results("local-solved.json")
    assert "no Ray cluster answers" in (user_agents / "refused").read_text()
