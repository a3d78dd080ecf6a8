"""`solve`, `analyse`, `advise`, `deals` and `render`."""

import json

import pytest
from PIL import Image

from helpers import (
    GAMES,
    count_lines,
    python,
    read_results,
    shuffled,
    start,
    stop_signals,
    wait_for,
    wander,
)
from kabale_agents import solve
from kabale_env import Position, action_name, read_deals, read_episodes, to_text
from kabale_training import analyse


@pytest.mark.parametrize("game", GAMES)
def test_solve_writes_verdicts_episodes_and_winnable_deals(kabale, game):
    outputs = "--json r.json --episodes e.jsonl --winnable w.txt"
    kabale(f"solve {game} --draw 1 --passes 3 --games 12 --seconds 0.2 --jobs 1 {outputs}")
    results, episodes = read_results("r.json"), list(read_episodes("e.jsonl"))
    assert [r["deal"] for r in results] == kabale(f"deals {game} --games 12").out.splitlines()
    winnable = [result["deal"] for result in results if result["verdict"] == "winnable"]
    assert winnable == list(read_deals("w.txt", game)) == [episode.deal for episode in episodes]
    for episode in episodes:
        assert (episode.won, episode.knows) == (True, "all")
        assert episode.options == {"draw": 1, "passes": 3}


@pytest.mark.parametrize("stop", stop_signals("SIGINT", "SIGTERM"))
@pytest.mark.slow
def test_ctrl_c_keeps_the_finished_verdicts_and_resume_adds_the_rest(kabale, folder, stop):
    line = "solve kabale --games 1500 --seconds 60 --jobs 2 --json r.json"
    process = start(line)
    wait_for(lambda: count_lines("r.json.partial") > 2, process)
    process.send_signal(stop)
    assert "--resume" in process.communicate()[1]
    assert process.returncode == 130
    assert json.loads((folder / "r.json").read_text("utf-8"))["complete"] is False
    finished = json.loads((folder / "r.json").read_text("utf-8"))["results"]
    assert 0 < len(finished) < 1500

    kabale(f"{line} --resume --jobs 1")
    results = json.loads((folder / "r.json").read_text("utf-8"))["results"]
    assert [r["deal"] for r in results] == kabale("deals kabale --games 1500").out.splitlines()
    assert all(result in results for result in finished)


@pytest.mark.parametrize("file_format", ["digits", "pysol", "solvitaire"])
def test_deals_converts_there_and_back(kabale, file_format):
    kabale(f"deals klondike --games 3 --seed 5 --format {file_format} --out other.txt")
    lines = kabale("deals klondike --deals other.txt").out
    assert lines == kabale("deals klondike --games 3 --seed 5").out
    assert kabale("deals klondike --deals other.txt --show").out.count("Deal ") == 3


def test_a_bad_deal_leaves_the_output_as_it_was(kabale, folder):
    (folder / "in.txt").write_text(f"{shuffled(0)}\n{shuffled(1)[:-3]}\n")
    (folder / "out.txt").write_text("earlier")
    err = kabale("deals klondike --deals in.txt --out out.txt", status=2).err
    assert "in.txt, line 2: a deal has 52 cards, not 51" in err
    assert (folder / "out.txt").read_text("utf-8") == "earlier"


def test_render_writes_the_chosen_episode(kabale, folder):
    kabale("benchmark kabale --agent greedy --games 2 --jobs 1 --episodes e.jsonl")
    for name in ("a.gif", "a.png", "a.txt"):
        kabale(f"render e.jsonl --index 1 --out {name}")
    _, episode = read_episodes("e.jsonl")
    with Image.open("a.gif") as animation, Image.open("a.png") as picture:
        assert (animation.n_frames, animation.size) == (len(episode.actions) + 1, picture.size)
    assert episode.end in (folder / "a.txt").read_text("utf-8")
    assert "no game 2" in kabale("render e.jsonl --index 2 --out a.png", status=2).err


def run_without(modules, line):
    """The command, in a process in which these modules cannot be imported."""
    return python(
        f"import sys; sys.modules.update(dict.fromkeys({modules})); sys.argv[1:] = {line.split()}\n"
        "from kabale_training.cli import main; main()"
    )


def test_ppo_plays_without_torch(folder):
    line = "benchmark kabale --agent ppo --games 3 --jobs 1"
    result = run_without(["torch", "textual", "ray"], line)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("module", "line", "extra"),
    [
        ("torch", "train kabale --out run", "train"),
        ("textual", "play kabale", "play"),
        ("minari", "dataset kabale", "dataset"),
        ("torch", "benchmark kabale --agent cards", "train"),
        ("openai", "benchmark kabale --agent llm", "llm"),
        ("ray", "solve kabale --ray auto", "ray"),
    ],
)
@pytest.mark.slow
def test_a_missing_extra_gives_the_command_that_installs_it(folder, module, line, extra):
    result = run_without([module], line)
    assert result.returncode == 2
    assert f"[{extra}]" in result.stderr.splitlines()[-1]
    assert "pip install" in result.stderr


def test_solvitaire_gets_a_file_for_each_deal(kabale, folder):
    line = "deals klondike --games 2 --format solvitaire --out deal.json"
    assert "--split" in kabale(line).err
    kabale(f"{line} --split")
    each = [json.loads((folder / f"deal-{n}.json").read_text("utf-8")) for n in (1, 2)]
    assert each == [*map(json.loads, (folder / "deal.json").read_text("utf-8").splitlines())]


def test_a_command_tells_the_title_that_it_skips(kabale, folder):
    (folder / "in.txt").write_text(f"Game 48151623\n{shuffled(0)}\n")
    assert "skipped as a title: 'Game 48151623'" in kabale("deals kabale --deals in.txt").err


def test_films_take_a_rate_a_scale_and_a_range_of_steps(kabale):
    av = pytest.importorskip("av")
    kabale("benchmark klondike --agent greedy --games 1 --episodes e.jsonl")
    kabale("render e.jsonl --out whole.png")
    for name in ("a.mp4", "a.gif"):
        kabale(f"render e.jsonl --out {name} --fps 10 --scale 0.5 --steps 3:9")
    with av.open("a.mp4") as film, Image.open("a.gif") as gif, Image.open("whole.png") as whole:
        frames = list(film.decode(video=0))
        assert (len(frames), film.streams.video[0].average_rate) == (7, 10)
        assert (gif.n_frames, gif.info["duration"]) == (7, 100)
        assert frames[0].width == gif.width == whole.width // 2
    assert "the last step" in kabale("render e.jsonl --out a.gif --steps 3:9999", status=2).err


def test_analyse_gives_each_game_the_solvers_verdict(kabale, user_agents):
    agents = "--agent greedy --agent user_agents:gives_up"
    kabale(f"benchmark kabale {agents} --games 25 --jobs 1 --episodes e.jsonl")
    shown = kabale("analyse e.jsonl --seconds 60 --json a.json").out
    summary, episodes = (
        json.loads((user_agents / "a.json").read_text("utf-8")),
        [*read_episodes("e.jsonl")],
    )
    assert analyse(episodes, seconds=60, jobs=1).as_dict() == summary
    for episode, result in zip(episodes, summary["results"], strict=True):
        verdicts = [solve(position).verdict for position in episode.replay()]
        expected = "still winnable" if verdicts[-1] == "winnable" else "lost by a move"
        expected = "won" if episode.won else expected
        assert result["verdict"] == (expected if verdicts[0] == "winnable" else "unwinnable deal")
        if result["verdict"] == "lost by a move":
            assert result["step"] == verdicts.index("unwinnable") - 1
    greedy, quitter = summary["agents"]
    lost_by_a_move = greedy["verdicts"]["lost by a move"]
    assert sum(greedy["losing_moves_by_kind"].values()) == lost_by_a_move > 0
    assert sum(greedy["losing_moves_by_number"].values()) == lost_by_a_move
    assert quitter["still_winnable_by_end"] == {
        "gave up": 25 - greedy["verdicts"]["unwinnable deal"]
    }
    assert "hand to foundation" in shown


@pytest.mark.parametrize("game", GAMES)
def test_advice_starts_with_a_look_and_then_gives_moves_with_their_turns(kabale, folder, game):
    position = Position(game, shuffled(1))

    def advice():
        (folder / "p.txt").write_text(to_text(game, position.observation))
        shown = kabale(f"advise {game} p.txt --agent search@budget=20000 --json a.json").out
        return shown, json.loads((folder / "a.json").read_text("utf-8"))

    shown, record = advice()
    assert "Look through the hand" in shown
    assert (record["action"], record["name"]) == (position.game.turn, "turn")
    while position.table().hand:
        position.step(position.game.turn)
    for _ in range(4):
        shown, record = advice()
        best = record["moves"][0]
        actions = [position.game.turn] * best["turns"] + [best["action"]]
        assert (record["action"], record["name"]) == (actions[0], action_name(game, actions[0]))
        assert best["words"] in shown
        assert not any(position.step(action)[-1]["illegal"] for action in actions)


def test_a_typed_position_is_solved_in_words(kabale, folder):
    position = wander("klondike", 0, 3, open_cards=True)[0]
    (folder / "p.txt").write_text(to_text("klondike", position.observation))
    shown = kabale("solve klondike --position p.txt --json s.json").out
    record = json.loads((folder / "s.json").read_text("utf-8"))
    assert f"   1. {record['moves'][0]}" in shown
    for action in record["actions"]:
        position.step(action)
    assert (record["verdict"], position.won) == ("winnable", True)
    (folder / "p.txt").write_text(
        to_text("klondike", Position("klondike", shuffled(0)).observation)
    )
    assert "45 cards are ??" in kabale("solve klondike --position p.txt", status=2).err


def test_an_end_of_file_does_not_pass_for_an_interrupt(kabale, monkeypatch):
    def fail(*arguments):
        raise EOFError

    monkeypatch.setattr("kabale_training.cli.deals.find_game", fail)
    with pytest.raises(EOFError):
        kabale("deals kabale")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("render KlondikeDraw3 --out game.gif", "name its player with --agent"),
        ("render klondike --out game.gif", "name its player with --agent"),
        ("benchmark klondike --group all", "such as mine="),
        ("benchmark klondike --group a=x --group a=y", "the label 'a' twice"),
    ],
)
def test_a_newcomers_slip_is_told_what_to_type(kabale, folder, line, cause):
    assert cause in kabale(line, status=2).err
    assert not (folder / "game.gif").exists()
