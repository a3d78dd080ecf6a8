"""A user's own network in the trainer, and several seeds at once."""

import functools
import json
import runpy
import subprocess
import sys

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers import count_lines, read_results, shuffled, start, stop_signals, wait_for
from kabale_agents import load_agent
from kabale_agents.weights.archive import load_arrays
from kabale_agents.weights.runs import load_run
from kabale_env import Position
from kabale_env.engine.card_names import parse_deal
from kabale_env.games import GAMES
from kabale_training import benchmark, train

TINY = {"envs": 32, "rollout_steps": 8, "batch_size": 128, "validation_games": 10}
TRAIN = f"train kabale --threads 1 --set {','.join(f'{k}={v}' for k, v in TINY.items())}"
NETWORKS = """
import torch
from torch import nn
from kabale_agents.cards import CardNetwork


class Net(nn.Module):
    '''It ignores the mask, and has a buffer, dropout and batch norm.'''

    def __init__(self, game, width=4):
        super().__init__()
        self.about = nn.Buffer(torch.tensor([0, -torch.inf]))
        layers = nn.Linear(281, width), nn.BatchNorm1d(width), nn.Dropout(), nn.Linear(width, 54)
        self.body = nn.Sequential(*layers)

    def forward(self, observations, masks):
        outputs = self.body(observations)
        return self.changed(outputs[:, :-1], outputs[:, -1])

    def changed(self, logits, values):
        return logits, values


class Wrapper(nn.Module):
    def __init__(self, game):
        super().__init__()
        self.inner = CardNetwork(game)

    def forward(self, observations, masks):
        return self.inner(observations, masks)


def changing(change):
    return type("Changed", (Net,), {"changed": lambda self, *outputs: change(*outputs)})


Short = changing(lambda logits, values: (logits[:, 1:], values))
Column = changing(lambda logits, values: (logits, values[:, None]))
Headless = changing(lambda logits, values: logits)
Constant = changing(lambda logits, values: (logits, values.detach()))
Undefined = changing(lambda logits, values: (logits * torch.nan, values))
Late = changing(lambda logits, values: (logits, values) if len(values) < 100 else 1 / 0)
Gameless = nn.Flatten


class Base(nn.Module):
    def __init__(self, game):
        super().__init__()
        self.trunk, self.head = nn.Linear(281, 4), nn.Linear(4, 54)
        self.more()

    def inner(self, observations):
        return self.trunk(observations)

    def forward(self, observations, masks):
        outputs = self.head(self.inner(observations / 24))
        return outputs[:, :-1], outputs[:, -1]


class Listed(Base):
    def more(self):
        self.blocks = [nn.Linear(4, 4)]

    def inner(self, observations):
        return self.blocks[0](self.trunk(observations))


class Projected(Base):
    def more(self):
        self.projection = torch.randn(4, 4)

    def inner(self, observations):
        return self.trunk(observations) @ self.projection


class Half(Base):
    def more(self):
        self.trunk.half()

    def inner(self, observations):
        return self.trunk(observations.half()).float()


class Sparse(Base):
    def more(self):
        self.trunk = nn.Embedding(2, 4, sparse=True)

    def inner(self, observations):
        return self.trunk(observations[:, 0].long())


class Stateful(Base):
    more = set_extra_state = lambda self, *_: None
    get_extra_state = lambda self: {"calls": 1}


class Lazy(Base):
    def more(self):
        self.trunk = nn.LazyLinear(4)


class Frozen(Base):
    def more(self):
        self.trunk.bfloat16().requires_grad_(False)

    def inner(self, observations):
        return self.trunk(observations.bfloat16()).float()


Other = lambda game: game
"""


@pytest.fixture(autouse=True)
def networks(folder):
    (folder / "nets.py").write_text(NETWORKS)
    yield
    sys.modules.pop("nets", None)


def arrays_of(run):
    return list(load_arrays(run / "last.npz")[1].values())


@pytest.mark.slow
def test_a_wrapper_of_the_card_network_trains_to_the_same_weights(kabale, folder):
    kabale(f"{TRAIN} --steps 768 --policy cards --out ours")
    kabale(f"{TRAIN} --steps 768 --policy nets:Wrapper --out theirs")
    np.testing.assert_equal(arrays_of(folder / "theirs"), arrays_of(folder / "ours"))


@pytest.mark.slow
def test_a_run_records_its_network_and_is_played_only_when_that_is_named(kabale, folder):
    out = kabale(f"{TRAIN} --steps 512 --policy nets:Net@width=6 --out run").out
    record = json.loads((folder / "run/run.json").read_text("utf-8"))["network"]
    assert (record["name"], record["keys"]) == ("nets:Net", {"width": 6})
    arrays = load_arrays(folder / "run/last.npz")[1]
    assert arrays["network.body.1.num_batches_tracked"] == 2
    assert arrays["network.about"][1] == -np.inf

    del sys.modules["nets"]
    assert "run@policy=nets:Net" in kabale("benchmark kabale --agent run", status=2).err
    assert "add --policy nets:Net" in kabale("train kabale --out run --resume", status=2).err
    assert "nets" not in sys.modules

    line = out.partition("score it with: kabale ")[2] + " --games 20 --json r.json"
    kabale(f"{line} --jobs 0")
    (before,) = read_results("r.json")
    assert (before["warnings"], before["errors"]) == ([], 0)
    (folder / "nets.py").write_text(NETWORKS + "# edited")
    kabale(f"{line} --jobs 1")
    (after,) = read_results("r.json")
    assert after["warnings"] == ["the source of nets:Net has changed since it was trained"]
    assert after["mean_foundation"] == before["mean_foundation"]

    resume = "train kabale --out run --resume --steps 768 --policy"
    assert "has changed" in kabale(f"{resume} nets:Net").err
    assert load_arrays(folder / "run/last.npz")[1]["network.body.1.num_batches_tracked"] == 3
    assert "has policy" in kabale(f"{resume} nets:Net@width=7", status=2).err
    (folder / "other.py").write_text(
        "import torch\nNet = lambda game, width: torch.nn.Linear(1, 1)"
    )
    with pytest.raises(ValueError, match="weights do not fit"):
        load_agent("run@policy=other:Net", "kabale")
    with pytest.raises(ValueError, match=r"takes \(game, width\)"):
        load_agent("run@policy=nets:Wrapper", "kabale")


@pytest.mark.slow
def test_a_scripts_own_class_gets_no_false_warning_and_no_command_that_would_fail(folder):
    (folder / "script.py").write_text(
        "from kabale_training import benchmark, train\n"
        "from nets import Net\n"
        "class Mine(Net): pass\n"
        f"run = train('kabale', 'run', policy=Mine, steps=512, threads=1, **{TINY})\n"
        "benchmark('kabale', run, games=5, jobs=1, json='r.json')\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert "score it by giving `benchmark` the run" in done.stdout
    assert read_results("r.json")[0]["warnings"] == []


def test_a_class_goes_from_train_to_a_score_and_plays_in_eval_mode(folder):
    policy = functools.partial(runpy.run_path("nets.py")["Net"], width=5)
    run = train("kabale", "run", policy=policy, steps=512, threads=1, **TINY)
    assert benchmark("kabale", run, games=5, jobs=0).as_dict()["results"][0]["errors"] == 0
    agent, position, notes = (
        load_agent(run / "last.npz", "kabale"),
        Position("kabale", shuffled(0), stock="direct"),
        [],
    )
    for _ in range(2):
        agent.reset(0)
        agent.act(position.observation, position.mask)
        notes.append(agent.explain())
    assert notes[0] == notes[1]
    assert {"scores", "value"} <= notes[0].keys()


@pytest.mark.parametrize(
    ("policy", "cause"),
    [
        ("nets:Short", "must return logits (8, 53) and values (8,), not (8, 52) and (8,)"),
        ("nets:Column", "not (8, 53) and (8, 1)"),
        ("nets:Headless", "and values (8,), not (8, 53)"),
        ("nets:Constant", "its values from the module's parameters"),
        ("nets:Undefined", "not NaN"),
        ("nets:Listed", "other outputs, since blocks cannot be saved"),
        ("nets:Projected", "other outputs, since projection cannot be saved"),
        ("nets:Half", "trunk.weight is torch.float16"),
        ("nets:Sparse", "trunk.weight has sparse gradients"),
        ("nets:Stateful", "the extra state _extra_state"),
        ("nets:Gameless", "a class that takes (game)"),
        ("nets:Other", "expected a torch.nn.Module"),
        ("nets:Net@depth=2", "'depth'"),
        ("nets:Missing", "no attribute 'Missing'"),
        ("missing:Net", "No module named 'missing'"),
        ("nets:Net --set width=3", "mine:Net@width=32"),
    ],
)
def test_a_faulty_network_is_one_line_before_anything_is_written(kabale, folder, policy, cause):
    assert cause in kabale(f"{TRAIN} --policy {policy} --out run", status=2).err
    assert not (folder / "run").exists()


@pytest.mark.parametrize("name", ["Lazy", "Frozen"])
def test_lazy_layers_and_a_frozen_bfloat16_trunk_train_resume_and_play(folder, name):
    run = train("kabale", "run", policy=f"nets:{name}", steps=256, threads=1, **TINY)
    before = load_arrays(run / "last.npz")[1]
    run = train("kabale", "run", policy=f"nets:{name}", steps=512, resume=True)
    after = load_arrays(run / "last.npz")[1]
    changed = {key for key in after if (after[key] != before[key]).any()}
    assert "network.head.weight" in changed
    assert ("network.trunk.weight" in changed) == (name == "Lazy")
    assert benchmark("kabale", run, games=5, jobs=0).as_dict()["results"][0]["errors"] == 0


def test_dropout_and_batch_norm_clip_nothing_before_the_first_step(folder):
    once = TINY | {"batch_size": 256}  # so each update is one step, taken after the ratios
    run = train("kabale", "run", policy="nets:Net", steps=1024, threads=1, **once)
    logged = EventAccumulator(str(run / "tensorboard")).Reload()
    assert [event.value for event in logged.Scalars("train/clip_fraction")] == [0] * 4
    assert max(event.value for event in logged.Scalars("train/approx_kl")) < 1e-6
    assert load_arrays(run / "last.npz")[1]["network.body.1.running_mean"].any()


def test_a_later_fault_is_blamed_on_the_network(folder):
    with pytest.raises(ValueError, match="cannot train nets:Late: ZeroDivisionError"):
        train("kabale", "run", policy="nets:Late", steps=512, threads=1, **TINY)


def test_weights_know_which_deals_of_a_file_they_were_trained_on(folder):
    (folder / "deals.txt").write_text("\n".join(map(shuffled, range(3))))
    deals = [parse_deal(shuffled(seed)) for seed in range(1, 6)]
    for name, file, count in (("a", "deals.txt", 2), ("b", None, 0)):
        run = train("kabale", name, policy="mlp", deals=file, steps=256, threads=1, **TINY)
        weights = load_run(run, GAMES["kabale"])
        assert weights.count_trained_on(deals) == count
        assert weights.count_trained_on(np.array(list(map(list, deals)), np.int8)) == count


@pytest.mark.slow
def test_seeds_give_the_weights_of_single_runs(kabale, folder):
    line = f"{TRAIN} --steps 512 --policy nets:Net"
    assert "--agent runs@policy=nets:Net" in kabale(f"{line} --seeds 0,3 --out runs").out
    kabale(f"{line} --seed 3 --out single")
    np.testing.assert_equal(arrays_of(folder / "runs/seed-3"), arrays_of(folder / "single"))
    assert not np.array_equal(arrays_of(folder / "runs/seed-0")[1], arrays_of(folder / "single")[1])

    for flags, cause in [
        ("--seeds 0,3", "--overwrite"),
        ("--seeds 0,1 --overwrite", "remove runs/seed-3"),
        ("--overwrite", "remove runs/seed-0"),
        ("--seeds 0,0 --overwrite", "different seeds"),
        ("--seeds 0-2", "such as 0,1,2"),
        ("--seeds 0,3 --seed 1", "not both"),
        ("--seeds 0,1 --resume", "seed-1 holds no run"),
    ]:
        assert cause in kabale(f"{line} --out runs {flags}", status=2).err


@pytest.mark.slow
@pytest.mark.parametrize("stop", stop_signals("SIGINT"))
def test_interrupted_seeds_all_resume(kabale, folder, stop):
    process = start(
        f"{TRAIN},validations=2000 --policy mlp --steps 2000000 --seeds 0,1,2 --out runs"
    )
    wait_for(lambda: count_lines("runs/seed-0/progress.csv") > 2, process)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130

    before = [load_arrays(path)[0] for path in sorted(folder.glob("runs/*/checkpoint.npz"))]
    steps = max(record["steps"] for record in before) + 256
    kabale(f"train kabale --out runs --resume --steps {steps}")
    after = [load_arrays(folder / f"runs/seed-{seed}/checkpoint.npz")[0] for seed in range(3)]
    assert [record["steps"] for record in after] == [steps] * 3
    assert after[0]["history"][: len(before[0]["history"])] == before[0]["history"]


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda", "mps"])
@pytest.mark.parametrize("policy", ["moves", "cards", "mlp", "nets:Net"])
def test_a_run_trains_and_resumes_on_a_gpu(folder, policy, device):
    if not getattr(torch, device).is_available():
        pytest.skip(f"needs a GPU with {device}")
    train("kabale", "run", policy=policy, steps=512, device=device, **TINY)
    run = train("kabale", "run", policy=policy, steps=1024, resume=True)
    assert load_arrays(run / "last.npz")[0]["steps"] == 1024
