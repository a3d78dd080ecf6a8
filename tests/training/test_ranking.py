"""One rule says which results may be ranked, and every table and file repeats it."""

import base64
import bz2
import csv
import json
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from torch import nn

from helpers import read_results
from kabale_env.sb3 import PatienceVecEnv
from kabale_env.tasks import BUDGET
from kabale_training import benchmark, compare, train
from kabale_training.results.intervals import bounded_mean, over_seeds_and_deals
from kabale_training.results.shipped import shipped_scores
from kabale_training.results.writing import record_of

ROOT = Path(__file__).parent.parent.parent
TINY = {"envs": 32, "rollout_steps": 8, "batch_size": 128, "validation_games": 20, "threads": 1}
PARTIAL = "it is partial: the first 20 of the task's 10,000 deals"


def scored(agent, task="KlondikeDraw3", **more):
    return benchmark(task, agent, **{"games": 20, "jobs": 0} | more).as_dict()


def reasons(record, key="results"):
    return " ".join(record[key][0]["unranked"])


@pytest.fixture
def three_seeds(folder):
    """The shipped runs of `mlp` as a user's own results, with a way to change one's facts."""
    record = record_of(shipped_scores("KabaleDraw3"))
    runs = [result for result in record["results"] if "MLP" in result["agent"]]
    for number, run in enumerate(runs):
        run.update(agent=f"mlp {number}", shipped=False)

    def group(**training):
        runs[1]["training"].update(training)
        (folder / "r.json").write_text(json.dumps(record | {"results": runs, "groups": []}))
        return compare("r.json", group={"mine": "mlp*"}).as_dict()["groups"][0]

    return group


def test_three_seeds_of_one_method_are_ranked_at_the_budget(three_seeds):
    group = three_seeds()
    assert (group["track"], group["unranked"]) == ("raw cards, at the budget", [])
    assert group["win_rate_ci95"]
    longer = three_seeds(steps=2 * BUDGET)
    assert (longer["track"], longer["unranked"]) == ("raw cards", [])


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"seed": 0}, "the same seed"),
        ({"policy": "cards"}, "more than their seeds: the policy (mlp and cards)"),
        ({"rules": "Kabale, draw 1"}, "the rules (Kabale, draw 3 and Kabale, draw 1)"),
        ({"uses": ["Lookahead", "raw cards"]}, "uses (only some have lookahead)"),
    ],
)
@pytest.mark.slow
def test_other_groups_have_no_interval_and_are_not_at_the_budget(three_seeds, change, reason):
    group = three_seeds(**change)
    assert group["win_rate_ci95"] is None
    assert "at the budget" not in group["track"]
    assert reason in group["unranked"][-1]


@pytest.mark.parametrize("change", [{"steps": 5000}, {"steps": BUDGET // 2}, {"finished": False}])
@pytest.mark.slow
def test_a_shorter_or_unfinished_run_keeps_its_group_from_the_budget(three_seeds, change):
    assert three_seeds(**change)["track"] == "raw cards"
    said = "is unfinished" if "finished" in change else "its runs are not equally long"
    assert said in str(compare("r.json", group={"mine": "mlp*"}))


def test_a_last_rollout_may_end_a_little_later(three_seeds):
    assert three_seeds(steps=BUDGET + 30_000)["track"] == "raw cards, at the budget"


def test_a_run_that_simulated_is_in_the_track_search(three_seeds):
    assert three_seeds(simulated_steps=80_000)["track"] == "search"
    shown = str(compare("r.json"))
    assert "mlp 1: " in shown
    assert "its training also simulated 80,000 steps" in shown


@pytest.mark.parametrize(
    ("uses", "track"),
    [
        ("imitation", "imitation or pretraining"),
        (["Imitation", "raw cards"], "imitation or pretraining"),
        ({"RAW CARDS"}, "raw cards"),
        (["MCTS", "raw cards"], "other"),
        (["MCTS", "Search"], "search"),
        ([], "other"),
    ],
)
def test_the_words_of_uses_decide_the_track(folder, uses, track):
    def first_legal(observation, mask):
        return mask.argmax()

    first_legal.uses = uses
    results = benchmark("KlondikeDraw3", first_legal, games=1, jobs=0)
    [result] = results.as_dict()["results"]
    assert result["track"] == track
    lists_the_words = (
        "word 'mcts', so its track on the scoreboard is `other`. "
        "The known words are: search, a language model, imitation"
    )
    is_unknown = track == "other" and bool(uses)
    assert (lists_the_words in " ".join(result["warnings"])) == is_unknown
    assert str(results).count(lists_the_words) == is_unknown


def test_the_words_of_a_stored_result_count_in_any_case(folder):
    record = scored("random")
    record["results"][0]["uses"] = ["raw cards", "Imitation"]
    (folder / "r.json").write_text(json.dumps(record))
    assert compare("r.json").as_dict()["results"][0]["track"] == "imitation or pretraining"


def test_simulated_steps_set_the_track_and_stand_in_every_table_and_file(folder):
    record = scored("greedy")
    record["results"][0].update(uses=["raw cards"], simulated_steps=1234.5)
    (folder / "r.json").write_text(json.dumps(record))
    results = compare("r.json", report="r.html", table="t.csv")
    [result] = results.as_dict()["results"]
    assert (result["track"], result["simulated_steps"]) == ("search", 1234.5)
    [row] = csv.DictReader((folder / "t.csv").read_text("utf-8").splitlines())
    assert row["simulated_steps"] == "1234.5"
    beside_shipped = compare("r.json", baselines=True)
    for text in (str(results), str(beside_shipped), (folder / "r.html").read_text("utf-8")):
        assert "steps a game" in text
        assert "1,235" in text


@pytest.mark.slow
def test_more_deals_than_the_tasks_include_them(folder):
    results = benchmark(
        "KabaleDraw3", "random", games=10_020, jobs=0, baselines=True, json="r.json"
    )
    assert results.as_dict()["results"][0]["unranked"] == []
    assert "first 10,000 deals are the test deals. The other 20 are extra" in str(results)
    assert {pair["games"] for pair in results.as_dict()["differences"]} == {10_000}
    assert str(compare("r.json")) == str(results)


def test_a_group_takes_no_shipped_row_and_the_baselines_fit_one_screen(three_seeds, kabale):
    alone = three_seeds()["win_rate"]
    shown = kabale("compare r.json --group mine=*[mM][lL][pP]* --baselines --json c.json").out
    assert json.loads(Path("c.json").read_text("utf-8"))["groups"][0]["win_rate"] == alone
    assert len(shown.splitlines()) < 24
    assert max(map(len, shown.splitlines())) <= 80


def test_the_reasons_stand_in_every_table_and_file(kabale, folder):
    results = benchmark("KlondikeDraw3", "greedy", games=20, jobs=0, report="r.html", seconds=0.01)
    line = "benchmark KlondikeDraw3 --agent greedy --games 20 --jobs 0"
    shown = [str(results), kabale(f"{line} --json r.json --table t.csv").out]
    shown += [(folder / name).read_text("utf-8") for name in ("r.html", "r.json", "t.csv")]
    assert all(PARTIAL in text for text in shown)
    assert "it is partial" in results._repr_html_()


def test_the_scoreboard_refuses_an_unranked_entry(folder):
    scores_of = runpy.run_path(str(ROOT / "docs/build_scoreboard.py"))["scoreboard"]
    scores_of.__globals__["ENTRIES"] = folder
    benchmark("KabaleDraw3", {"mine": "greedy"}, games=20, jobs=0, json="mine.json")
    with pytest.raises(ValueError, match="mine is unranked: it is partial"):
        scores_of()


def test_test_deals_are_announced_and_never_learnt_unnoticed(kabale):
    assert "test deals" in kabale("deals kabale --games 12 --out deals.txt").err
    assert "test deals" in kabale("solve kabale --games 5 --jobs 0 --winnable w.txt").err
    assert not kabale("deals kabale --games 12 --seed 1 --out safe.txt").err
    refusal = kabale("train KabaleDraw3 --deals deals.txt --out run", status=2).err
    assert "12 of the deals are the tasks' test deals" in refusal
    assert not Path("run").exists()
    train("kabale", "run", policy="td", steps=256, deals="deals.txt", **TINY)
    for agent in ("run", "search@weights=run,budget=1"):
        assert "trained on 12 of the deals" in reasons(scored(agent, "KabaleDraw3"))
    assert "trained on" not in reasons(scored("run", "KabaleDraw3", seed=1))


def test_a_run_of_other_rules_is_unranked_and_a_shaped_reward_is_none(folder):
    train("klondike", "one", policy="mlp", steps=256, draw=1, **TINY)
    train("klondike", "shaped", policy="mlp", steps=256, options={"reward": "win"}, **TINY)
    assert "trained on other rules: Klondike, draw 1" in reasons(scored("one"))
    assert reasons(scored("shaped")) == PARTIAL


@pytest.mark.parametrize("open_cards", [False, True])
def test_a_saved_model_tells_its_steps_and_whether_it_saw_every_card(folder, open_cards):
    envs = PatienceVecEnv("klondike", 8, stock="direct", prune=True, open_cards=open_cards)
    model = MaskablePPO("MlpPolicy", envs, n_steps=8, n_epochs=1, seed=0).learn(64)
    model.num_timesteps = 3 * BUDGET
    model.save("model.zip")
    results = benchmark("KlondikeDraw3", "sb3:model.zip", games=20, jobs=0)
    assert ("open_cards=True" in reasons(results.as_dict())) == open_cards
    assert "5,898,240 steps, beyond the task's budget" in str(results)


class WithFeatures(nn.Linear):
    uses = ("hand-made features",)

    def __init__(self, game):
        super().__init__(282, 158)

    def forward(self, observations, masks):
        outputs = super().forward(observations / 24)
        return outputs[:, 1:], outputs[:, 0]


def test_the_help_that_a_network_declares_counts(folder):
    run = train("KlondikeDraw3", "run", policy=WithFeatures, steps=256, **TINY)
    assert scored(run)["results"][0]["track"] == "hand-made features"


def test_an_agent_behind_the_adapter_does_not_top_the_plain_game(folder):
    scored("heuristic", "klondike", json="helped.json")
    scored("random", "KlondikePlain", json="plain.json")
    shown = str(compare(["helped.json", "plain.json"], report="r.html"))
    assert shown.index("random") < shown.index("heuristic")
    assert (
        "heuristic is unranked on the scoreboard, since it was not scored as KlondikePlain" in shown
    )
    assert '"verdict":"random has' in (folder / "r.html").read_text("utf-8")


def test_the_solvers_episodes_are_marked_in_the_table(kabale):
    kabale("solve klondike --games 1 --jobs 0 --episodes e.jsonl")
    assert (
        "solver is unranked on the scoreboard, since it knew every card"
        in kabale("compare e.jsonl").out
    )


def test_an_interrupted_run_is_unfinished(kabale, folder):
    for seed in (0, 1):
        stop = lambda figures, seed=seed: seed and figures["steps"]  # noqa: E731
        out = f"runs/seed-{seed}"
        train("KabaleDraw3", out, policy="mlp", steps=1024, seed=seed, callback=stop, **TINY)
    assert "unfinished" in reasons(scored("runs", "KabaleDraw3"), "groups")
    assert "unfinished" in kabale("compare runs").out
    (folder / "runs/seed-1/best.npz").unlink()
    assert "unfinished" in kabale("benchmark KabaleDraw3 --agent runs", status=2).err


def test_a_claim_that_its_episodes_contradict_is_refused(kabale):
    scored({"mine": "heuristic"}, json="r.json")
    scored({"mine": "random"}, episodes="e.jsonl")
    for files in ("r.json e.jsonl", "e.jsonl r.json"):
        assert "but its episodes" in kabale(f"compare {files}", status=2).err


def test_a_small_file_cannot_claim_a_huge_number_of_games(kabale, folder):
    record = scored("random")
    packed = base64.b64encode(bz2.compress(b"won,52,0,1.0\n" * 10**5)).decode()
    record["results"][0].update(games=10**8, outcomes=packed)
    (folder / "r.json").write_text(json.dumps(record))
    assert "a file may hold 1,000,000" in kabale("compare r.json", status=2).err


@pytest.mark.parametrize("task", ["VegasDraw3", "VegasDraw1"])
@pytest.mark.parametrize("games", [1, 3, 10, 20, 50, 200, 1000])
@pytest.mark.slow
def test_intervals_of_money_cover_the_mean_of_all_shipped_games(task, games):
    shipped, rng = shipped_scores(task), np.random.default_rng(games)
    money = {name: entry.outcomes["returns"] for name, entry in shipped.entries.items()}
    cases = [(money[name], (-52, 208)) for name in ("random", "greedy", "ppo", "search")]
    cases += [(money[a] - money[b], (-260, 260)) for a, b in (("ppo", "greedy"), ("search", "td"))]
    for values, limits in cases:
        truth, samples = values.mean(), rng.choice(values, (500, games))
        intervals = (bounded_mean(sample, limits).interval for sample in samples)
        assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.92
    runs = np.array([money[run] for run in next(iter(shipped.groups.values()))])
    samples = (runs[:, deals] for deals in rng.integers(10_000, size=(200, games)))
    intervals = (over_seeds_and_deals(sample, None, (-52, 208)).interval for sample in samples)
    assert np.mean([low <= runs.mean() <= high for low, high in intervals]) >= 0.92


@pytest.mark.parametrize("games", [1, 3])
def test_a_few_games_make_no_lead_clear(folder, games):
    agents = ["td", "random"]
    record = scored(agents, "VegasDraw3", games=games, report="r.html", seconds=0.01)
    assert np.ptp(record["results"][0]["mean_return_ci95"]) > 100
    assert "is not clear" in (folder / "r.html").read_text("utf-8")


def test_a_task_takes_other_deals_and_the_validation_deals_are_those_of_training(kabale, folder):
    line = "train KabaleDraw3 --policy mlp --steps 2048 --threads 1 --set validation_games=60"
    assert "--seed validation" in kabale(f"{line} --out run").out
    last = list(csv.DictReader((folder / "run/progress.csv").read_text("utf-8").splitlines()))[-1]
    record = scored("run/last.npz", "KabaleDraw3", seed="validation", games=60, episodes="e.jsonl")
    assert record["results"][0]["mean_foundation"] == pytest.approx(
        float(last["mean_foundation"]), abs=1e-4
    )
    assert compare("e.jsonl").as_dict()["seed"] == "validation"
    kabale("deals kabale --seed 1 --games 3 --out d.txt")
    for more in ({"seed": "validation"}, {"seed": "random"}, {"deals": "d.txt", "games": None}):
        record = scored("random", "KabaleDraw3", **more)
        assert "did not play the task's test deals" in reasons(record)
        assert "direct moves" in record["results"][0]["uses"]
    refusal = kabale("benchmark KabaleDraw3 --seed validation --baselines", status=2).err
    assert "only for the task's test deals" in refusal


def test_users_names_stay_text_in_a_table(kabale, folder):
    name = r"=1+1 | *a_b* <i> \input{x} 5% $"
    for suffix in ("csv", "md", "tex"):
        scored({name: "greedy"}, table=f"t.{suffix}", json="r.json")
        kabale(f"compare r.json --table t.{suffix}")
    [row] = csv.DictReader((folder / "t.csv").read_text("utf-8").splitlines())
    assert (row["agent"], float(row["win_rate"])) == (
        f"'{name}",
        read_results("r.json")[0]["win_rate"],
    )
    head, _, line, *_ = (folder / "t.md").read_text("utf-8").splitlines()
    assert head.count("|") == line.count("|")
    assert not set("*_<\\$") & set(line)
    assert r"{\textbackslash}input\{x\} 5\% \$" in (folder / "t.tex").read_text("utf-8")
    (folder / "notes.md").write_text("mine")
    assert "no earlier comparison" in kabale("compare r.json --table notes.md", status=2).err
    assert "must end in" in kabale("compare r.json --table t.xls", status=2).err


@pytest.mark.parametrize("suffix", ["md", "tex"])
def test_a_table_for_a_paper_says_once_why_its_rows_are_unranked(folder, suffix):
    scored("greedy", baselines=True, table=f"t.{suffix}")
    table = (folder / f"t.{suffix}").read_text("utf-8")
    assert table.count("it is partial") == table.lower().count("unranked") == 1
    assert "marks a result that ships with kabale" in table


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_table_compiles_whatever_its_labels(folder):
    labels = ["TD(λ)", "ε ≤ 0.1", r"runs\mine", "[a] | b_c^2 ~ 5% & #1 {$}", "*é → 中"]
    scored(dict.fromkeys(labels, "random"), "VegasDraw3", baselines=True, table="t.tex")
    paper = r"\documentclass{article}\begin{document}\input{t.tex}\end{document}"
    (folder / "paper.tex").write_text(paper)
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Missing character" not in (folder / "paper.log").read_text(errors="replace")


def test_a_users_own_ppo_is_not_relabelled_as_shipped(folder):
    results = {r["agent"]: r for r in scored("ppo", baselines=True)["results"]}
    assert ("shipped" in results["ppo"], results["td"]["shipped"]) == (False, True)


def test_the_warnings_of_version_0_3_become_reasons(folder):
    shutil.copy(ROOT / "tests/stored/release-0.3.0/results.json", "r.json")
    record = json.loads((folder / "r.json").read_text("utf-8"))
    record["results"][0]["warnings"] = ["it was trained on other rules: Kabale, draw 1"]
    (folder / "r.json").write_text(json.dumps(record))
    run, model, _ = compare("r.json").as_dict()["results"]
    assert run["unranked"][1:] == record["results"][0]["warnings"]
    assert (len(model["unranked"]), model["track"]) == (1, "raw cards")
