"""Saved results and episodes, side by side."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from helpers import read_results, shuffled
from kabale_env import read_episodes, write_episodes
from kabale_env.run_record import Point
from kabale_training import benchmark, compare, train
from kabale_training.analysis.luck import luck_of
from kabale_training.reports.curves import on_shared_steps
from kabale_training.results.adjust import without_luck
from kabale_training.results.intervals import over_seeds_and_deals
from kabale_training.results.outcomes import pack_luck, unpack_luck, unpack_outcomes
from kabale_training.results.shipped import shipped_scores
from kabale_training.results.writing import record_of

STORED = Path(__file__).parent.parent / "stored"
TINY = {"envs": 32, "rollout_steps": 8, "batch_size": 128, "validation_games": 20, "threads": 1}


def figures(results, *left_out):
    record = results.as_dict()
    record.pop("made_by", None)
    for result in record["results"]:
        for key in ("seconds_per_game", "stopped", *left_out):
            result.pop(key, None)
    return record


@pytest.mark.parametrize(
    ("game", "more"),
    [("KabaleDraw3", {"ceiling": True}), ("VegasDraw1", {}), ("kabale", {"seed": 7, "draw": 1})],
)
def test_separate_files_give_the_figures_of_one_benchmark(folder, game, more):
    agents = ["greedy", "heuristic", "heuristic@is_lost=0", "random"]
    group = {"a": ["greedy", "random"], "b": "heuristic*"}
    benchmark(game, agents[:2], games=90, jobs=0, json="a.json", **more)
    benchmark(game, agents[2:], games=60, jobs=0, json="b.json", **more)
    joint = benchmark(game, agents, games=60, jobs=0, group=group, **more)
    found = compare(["a.json", "b.json"], group=group, json="c.json")
    assert figures(found) == figures(joint)
    assert figures(compare("c.json")) == figures(joint)
    [pair] = found.as_dict()["group_differences"]
    rates = [group["win_rate"] for group in joint.as_dict()["groups"]]
    assert (pair["group"], pair["baseline"]) == ("b", "a")
    assert pair["difference"] == pytest.approx(rates[1] - rates[0])


@pytest.mark.parametrize("game", ["KlondikeDraw3", "VegasDraw3"])
def test_episodes_replay_to_the_same_figures(folder, game):
    played = benchmark(
        game, ["greedy", "heuristic"], games=40, jobs=0, episodes="e.jsonl", json="r.json"
    )
    unknown = ("uses", "track", "digest", "replayed")
    assert figures(compare("e.jsonl"), *unknown) == figures(played, *unknown)
    both = compare(["e.jsonl", "r.json"], report="r.html")
    assert figures(both, "replayed") == figures(played)
    assert "greedy: checked by replaying" in str(both)
    losses = [not game.won for game in played.episodes("greedy")]
    assert f'"index":{losses.index(True)},' in (folder / "r.html").read_text("utf-8")


def width(interval):
    return interval[1] - interval[0]


@pytest.mark.parametrize("task", ["KlondikeDraw3", "VegasDraw3"])
def test_luck_comes_from_episodes_and_stays_with_the_results(kabale, folder, task):
    played = benchmark(task, ["td", "greedy"], games=12, jobs=0, episodes="e.jsonl", json="r.json")
    shown = kabale("compare r.json e.jsonl --luck --json c.json --table t.csv").out
    assert shown.count("luck-adjusted") == 2
    record = json.loads((folder / "c.json").read_text("utf-8"))
    td, greedy = record["results"]

    results = played["td"].returns if task == "VegasDraw3" else played["td"].won
    expected = without_luck(results[None], luck_of(played.episodes("td"))[None]).mean()
    assert expected != results.mean()
    assert td["adjusted"] == pytest.approx(expected)
    assert td["adjusted_ci95"][0] < td["adjusted"] < td["adjusted_ci95"][1]
    assert f",{td['adjusted']}," in (folder / "t.csv").read_text("utf-8")
    plain = read_results("r.json")[0]
    assert "adjusted" not in plain
    assert all(td[key] == plain[key] for key in ("win_rate", "mean_return", "track", "unranked"))

    [pair] = record["differences"]
    assert pair["adjusted"] == pytest.approx(greedy["adjusted"] - td["adjusted"])
    assert compare("c.json", luck=True).as_dict()["differences"] == [pair]


def with_luck(record, seed):
    """Gives each result a luck that is its wins less their mean, and some noise."""
    random = np.random.default_rng(seed)
    for result in record["results"]:
        won = unpack_outcomes(result["outcomes"], result["games"])["end"] == "won"
        result["luck"] = pack_luck(won - won.mean() + random.normal(0, 0.1, len(won)))
    return record


def test_groups_are_adjusted_too_and_luck_is_cut_with_the_deals(folder):
    shipped = shipped_scores("KabaleDraw3")
    shipped.setting.games = 400
    for label, entry in shipped.entries.items():
        shipped.entries[label] = entry.on_first_deals(shipped.setting)
        shipped.entries[label].shipped = False
    shipped.verdicts = []
    # The made-up luck follows the order of the rows, which changes when one of them is remade.
    runs_last = sorted(shipped.entries.items(), key=lambda item: item[0].startswith("PPO-"))
    shipped.entries = dict(runs_last)
    (folder / "r.json").write_text(json.dumps(with_luck(record_of(shipped), seed=0)))
    record = compare("r.json", baseline="PPO-MLP-2M").as_dict()
    for group in record["groups"]:
        assert width(group["adjusted_ci95"]) < 0.8 * width(group["win_rate_ci95"])
    for pair in (*record["group_differences"], *record["group_agent_differences"]):
        assert pair["adjusted"] == pytest.approx(pair["difference"], abs=0.02)
        assert width(pair["adjusted_ci95"]) < width(pair["difference_ci95"])

    benchmark("KabaleDraw3", {"mine": "greedy"}, games=50, jobs=0, json="few.json")
    cut = compare(["r.json", "few.json"], group={"mixed": ["td", "ppo"]}).as_dict()
    *with_some, mine = cut["results"]
    assert {len(unpack_luck(result["luck"], 50)) for result in with_some} == {50}
    assert "adjusted" not in mine
    assert not any("adjusted" in pair for pair in cut["differences"] if pair["agent"] == "mine")
    assert cut["groups"][-1]["adjusted_ci95"] is None


def test_luck_is_refused_without_episodes_or_on_picked_deals(kabale, folder):
    benchmark("kabale", "random", games=2, jobs=0, json="r.json")
    assert "needs the games themselves" in kabale("compare r.json --luck", status=2).err
    benchmark("kabale", "random", deals=[shuffled(1)], jobs=0, episodes="e.jsonl")
    assert "may have been picked" in kabale("compare e.jsonl --luck --json c.json", status=2).err
    assert not (folder / "c.json").exists()


def test_a_baseline_that_is_one_of_a_groups_runs_shows_its_differences(folder):
    agents = ["greedy", "random", "heuristic"]
    benchmark("kabale", agents, games=20, jobs=0, json="a.json", group={"g": agents[:2]})
    assert "heuristic − greedy" not in str(compare("a.json"))
    named = str(compare("a.json", baseline="greedy"))
    assert "heuristic − greedy" in named
    assert "random − greedy" in named


def test_agents_of_one_name_are_told_apart(folder):
    for name in ("greedy", "random"):
        benchmark("kabale", {"mine": name}, games=20, jobs=0, json=f"{name}.json")
    assert list(compare(["greedy.json", "random.json"])) == ["mine", "mine (random.json)"]


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("kabale", "different rules"),
        ("klondike --draw 1", "different rules"),
        ("klondike --option open_cards=true", "different rules"),
        ("klondike --seed 1", "different deals"),
        ("KlondikePlain", "different tasks"),
    ],
)
def test_files_of_different_settings_are_refused(kabale, other, cause):
    kabale("benchmark KlondikeDraw3 --agent random --games 5 --jobs 0 --json a.json")
    kabale(f"benchmark {other} --agent random --games 5 --jobs 0 --json b.json")
    assert cause in kabale("compare a.json b.json", status=2).err


def test_results_on_two_deal_files_are_refused_by_the_files_names(kabale):
    for name, seed, results in (("one", 1, "a"), ("two", 2, "b"), ("one", 3, "c")):
        Path(f"{name}.txt").write_text(shuffled(seed))
        kabale(
            f"benchmark klondike --agent random --deals {name}.txt --jobs 0 --json {results}.json"
        )
    refusal = kabale("compare a.json b.json", status=2).err
    assert refusal.endswith("a.json has deals from one.txt, and b.json has deals from two.txt\n")
    assert "other deals under the same name" in kabale("compare a.json c.json", status=2).err


def falsely_won(games):
    next(game for game in games if not game.won).__dict__.update(won=True, end="won")
    return games


def with_a_foreign_deal(games):
    games[-1].__dict__.update(deal=shuffled(1), actions=[], won=False, end="gave up")
    return games


def without_the_task(games):
    for game in games:
        game.task = ""
    return games


@pytest.mark.parametrize(
    ("forge", "cause"),
    [
        (falsely_won, "but the replay is"),
        (lambda games: [*games, games[3]], "the same deal twice"),
        (with_a_foreign_deal, "not among the deals from seed 0"),
        (lambda games: [game for game in games if game.won], "games were left out"),
        (lambda games: without_the_task([g for g in games if g.won]), "games were left out"),
    ],
)
def test_a_false_claim_is_refused(kabale, forge, cause):
    games = benchmark("KlondikeDraw1", "greedy", games=20, jobs=0, episodes=True).episodes()
    write_episodes("e.jsonl", forge(games))
    assert cause in kabale("compare e.jsonl", status=2).err


def test_episodes_of_unknown_deals_or_with_open_eyes_are_marked(kabale):
    kabale(
        "benchmark kabale --agent ppo --games 9 --seed 5 --jobs 0 --episodes e.jsonl --json r.json"
    )
    assert "could have been left out" in kabale("compare e.jsonl").err
    assert not kabale("compare e.jsonl r.json").err
    games = list(read_episodes("e.jsonl"))
    games[2].knows = "all"
    write_episodes("e.jsonl", games)
    assert "it knew every card" in kabale("compare e.jsonl r.json").err


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda record: record["results"][0].update(won=19), "claims 19 wins"),
        (lambda record: record["results"][0].update(outcomes="AAAA"), "r.json"),
        (lambda record: record["results"][0].update(win_rate=0.35), "and 35.0%"),
        (lambda record: record.update(options={"draw": 1}), "fixes draw=3"),
        (lambda record: record.pop("results"), "not a results file"),
        (lambda record: record.update(format=9), "format 9"),
        (lambda record: record["results"][0].update(luck=pack_luck(np.zeros(3))), "its 20 games"),
        (lambda record: record["results"][0].update(simulated_steps=-1), "simulated_steps"),
    ],
)
def test_a_damaged_results_file_is_refused(kabale, folder, change, cause):
    record = benchmark("KabaleDraw3", "greedy", games=20, jobs=0).as_dict()
    change(record)
    (folder / "r.json").write_text(json.dumps(record))
    assert cause in kabale("compare r.json", status=2).err


@pytest.mark.parametrize(
    ("stored", "game"),
    [("format-1/results.json", "KabaleDraw3"), ("release-0.2.0/klondike.json", "KlondikeDraw3")],
)
def test_results_of_earlier_releases_open_and_say_what_they_lack(kabale, stored, game):
    shutil.copy(STORED / stored, "old.json")
    kabale(f"benchmark {game} --agent random --games 80 --jobs 0 --json new.json")
    said = kabale("compare old.json new.json --json both.json --report r.html")
    assert "no paired difference" in said.err
    assert f"not scored as {game}" in said.err
    *old, new = read_results("both.json")
    assert [r["won"] for r in old] == [r["won"] for r in read_results("old.json")]
    assert new["games"] == 50


def test_results_of_format_2_open_whole():
    stored = json.loads((STORED / "results-2.json").read_text("utf-8"))
    opened = compare(STORED / "results-2.json").as_dict()
    for then, now in zip(stored["results"], opened["results"], strict=True):
        for key in ("track", "won", "outcomes", "luck", "simulated_steps", "uses"):
            assert now[key] == then[key]
        assert now["adjusted"] == pytest.approx(then["adjusted"])
        assert now.get("training", {}).items() >= then.get("training", {}).items()
    run, planner = opened["results"]
    assert (run["training"]["policy"], planner["track"]) == ("td", "search")


@pytest.mark.parametrize(("suffix", "start"), [("pdf", b"%PDF"), ("SVG", b"<?xml")])
def test_curves_come_as_vector_pictures_which_a_second_comparison_replaces(folder, suffix, start):
    for _ in range(2):
        compare(STORED / "release-0.4.0/own", curves=f"c.{suffix}")
    assert (folder / f"c.{suffix}").read_bytes().startswith(start)
    with pytest.raises(ValueError, match=r"must end in \.png, \.pdf or \.svg"):
        compare(STORED / "release-0.4.0/own", curves="c.jpg")


def test_a_mean_curve_covers_only_the_steps_that_every_seed_measured():
    def curve(*steps):
        return [Point(steps=step, win_rate=step / 100) for step in steps]

    steps, values = on_shared_steps([curve(0, 20, 40, 60), curve(30, 50, 70)], "win_rate")
    assert steps.tolist() == [30, 40, 50, 60]
    np.testing.assert_allclose(values, [steps / 100] * 2)
    steps, _ = on_shared_steps([curve(0, 20), curve(30, 50)], "win_rate")
    assert not len(steps)


def test_the_runs_of_a_folder_are_labelled_with_slashes(folder):
    shutil.copytree(STORED / "release-0.4.0/own", folder / "runs/mine")
    [group] = compare(Path("runs", "mine")).as_dict()["groups"]
    assert group["label"] == "runs/mine"
    assert group["agents"] == [f"runs/mine/seed-{seed}" for seed in range(3)]


@pytest.mark.slow
def test_seeds_are_a_group_with_curves_and_their_training(kabale, folder):
    runs = train("KabaleDraw3", "runs", policy="mlp", steps=512, seeds=[0, 1], **TINY)
    assert benchmark("KabaleDraw3", runs, games=9, jobs=0).as_dict()["groups"][0]["label"] == "runs"
    shown = kabale("benchmark KabaleDraw3 --agent runs --agent greedy --games 30 --json r.json").out
    assert shown.index("\nruns ") < shown.index("runs/seed-0")
    assert "greedy − runs " in shown
    assert "runs/seed-1 − runs/seed-0" not in shown
    first, second, greedy = read_results("r.json")
    assert (first["training"]["seed"], second["training"]["seed"]) == (0, 1)
    steps = [point["steps"] for point in first["training"]["curve"]]
    assert first["training"]["steps"] == steps[-1] == 512
    assert first["training"]["scored_step"] in steps
    assert len({first["digest"], second["digest"], greedy["digest"]}) == 3
    assert "no learning curve for greedy" in kabale("compare r.json --curves c.png").err
    assert Image.open("c.png").size[0] > 500
    assert "name one, such as" in kabale("dataset kabale --agent runs", status=2).err


@pytest.mark.parametrize(
    ("seeds", "spread"),
    [((3, 3), 0.0), ((3, 3), 0.2), ((2, 5), 0.1), ((10, 10), 0.1), ((3, 1), 0.1)],
)
@pytest.mark.slow
def test_the_interval_between_groups_covers_seeds_and_deals(seeds, spread):
    """Methods differ by deal, and runs by seed. An interval over the deals alone would fail."""
    random = np.random.default_rng(0)

    def wins(count, deals, skill):
        hardness = common + random.normal(0, 0.7, deals)
        luck = random.normal(0, spread * (count > 1), (count, 1))
        return random.random((count, deals)) < 1 / (1 + np.exp(hardness - luck - skill))

    common = random.normal(0, 2, 40_000)
    sizes = [200 if count > 1 else 1 for count in seeds]
    truth = np.mean(
        [wins(sizes[0], 40_000, 0.3).mean() - wins(sizes[1], 40_000, 0).mean() for _ in range(3)]
    )
    intervals = []
    for _ in range(600):
        common = random.normal(0, 2, 1000)
        intervals.append(
            over_seeds_and_deals(wins(seeds[0], 1000, 0.3), wins(seeds[1], 1000, 0), (-1, 1))[1]
        )
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.94
    assert np.median(np.diff(intervals)) < 0.25
