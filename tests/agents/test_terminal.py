"""`kabale play`, driven by Textual's pilot."""

import asyncio
import functools
import itertools
import json

import pytest

from helpers import GAMES, shuffled
from kabale_agents import solve
from kabale_agents.human.app import PlayApp
from kabale_agents.human.storage import Storage
from kabale_env import action_name, read_episodes
from kabale_env.games.table import HAND, Spot
from reference import NAMES

# The tops are AH, 9H, TS, 8S, TC, KD and 7D; the first packet ends in 6C.
TOPS = {0: "AH", 2: "9H", 5: "TS", 9: "8S", 14: "TC", 20: "KD", 27: "7D", 30: "6C"}
_others = (name for name in NAMES if name not in TOPS.values())
DEAL = " ".join(TOPS.get(place) or next(_others) for place in range(52))


def in_terminal(test):
    @functools.wraps(test)
    def run(*arguments, **named):
        asyncio.run(test(*arguments, **named))

    return run


def new_app(folder, game="klondike", deal=DEAL):
    return PlayApp(game, Storage(folder), itertools.chain([deal], map(shuffled, itertools.count())))


def moves(app):
    return [action_name(app.game, action) for action in app.saved.recorded.episode.actions]


def place_of(app, wanted):
    """Where a card, given by name, or a pile shows."""
    sprites = app.board.scene.sprites
    sprite = next(s for s in sprites if wanted in (s.spot, s.card >= 0 and NAMES[s.card]))
    return sprite.x + 1, sprite.y


async def drag(pilot, source, target):
    start, end = place_of(pilot.app, source), place_of(pilot.app, target)
    await pilot.mouse_down("Board", start)
    await pilot.hover("Board", end)
    await pilot.mouse_up("Board", end)


async def until(pilot, condition):
    for _ in range(6000):
        if condition():
            return
        await pilot.pause(0.03)
    pytest.fail(pilot.app.message)


@in_terminal
async def test_tab_drops_on_the_pointed_pile_else_the_best_else_up_else_back(tmp_path):
    app = new_app(tmp_path)
    async with app.run_test() as pilot:
        await pilot.press("tab", "down", "tab", "tab")
        assert moves(app) == ["turn", "AH→foundation"]
        await pilot.press("right", "tab", "right", "right", "right", "tab", "u")
        await pilot.press("tab", "escape", "tab", "tab")  # TC fits nowhere
        assert (len(moves(app)), app.pointer.held) == (2, None)
        await pilot.press("left", "left", "left", "tab", "tab")
        assert moves(app)[2:] == ["9H→TS"]
        await pilot.press("right", "shift+down", "tab", "right", "right", "tab")
        assert moves(app)[3:] == ["9H→TC"]
        assert app.saved.recorded.episode.marks == ["undo"]
        assert "Standard score 15" in app.board.render().plain


@in_terminal
async def test_the_mouse_drags_runs_and_turns_the_hand(tmp_path):
    app = new_app(tmp_path)
    async with app.run_test() as pilot:
        await drag(pilot, "8S", "9H")
        await drag(pilot, "9H", "KD")
        assert not app.screen.selections
        await drag(pilot, "9H", "TC")
        await drag(pilot, "AH", Spot("foundation", 0))
        await drag(pilot, "KD", Spot("pile", 0))
        await pilot.click("Board", place_of(app, HAND))
        await pilot.click("Board", place_of(app, "6C"))
        await pilot.click("Board", place_of(app, "7D"))
        assert moves(app) == ["8S→9H", "9H→TC", "AH→foundation", "KD→empty", "turn", "6C→7D"]


@in_terminal
async def test_quick_piles_keys_can_be_remapped_and_options_are_remembered(tmp_path):
    app = new_app(tmp_path)
    async with app.run_test() as pilot:
        await pilot.press("1", "2", "5", "6", "o")
        assert moves(app) == ["turn", "6C→7D", "AH→foundation", "9H→TS"]
        for name in ("sound", "wrap", "draw_one", "vegas"):
            await pilot.click(f"#{name}")
        app.screen.query_one("#quick_keys").value = "abc"
        await pilot.click("#ok")
        assert "13 different keys" in str(app.screen.query_one("#problem").render())
        app.screen.query_one("#quick_keys").value = "z234567890qwa"
        await pilot.press("escape", "1", "z", "left")
        assert (len(app.position.table().hand), app.pointer.spot) == (20, HAND)
        assert "Vegas score -47" in app.board.render().plain
        await pilot.press("e")
    (episode,) = read_episodes(next((tmp_path / "episodes").iterdir()))
    assert (episode.changes, episode.marks) == (
        [{"step": 4, "options": {"draw": 1}}],
        ["draw changed"],
    )
    assert episode.last_position().table() == app.position.table()
    assert new_app(tmp_path).preferences == app.preferences
    assert not app.preferences.sound


@pytest.mark.parametrize("game", GAMES)
@in_terminal
async def test_returning_shows_the_game_as_it_was_left(tmp_path, game):
    screens = []
    for keys in (["tab", "tab", "down", "tab", "x"], []):
        app = new_app(tmp_path, game, shuffled(len(keys)))
        async with app.run_test() as pilot:
            await pilot.press(*keys)
            screens.append(app.board.render())
    assert screens[0] == screens[1]
    assert app.pointer.held is not None


@in_terminal
async def test_kabale_is_won_with_the_mouse_and_counted_once(tmp_path):
    deal = next(d for d in map(shuffled, itertools.count()) if solve("kabale", d).actions)
    app, actions = new_app(tmp_path, "kabale", deal), solve("kabale", deal).actions
    app.saved.recorded.play(actions[:-6])
    async with app.run_test() as pilot:
        for action in actions[-6:]:
            if action == 52:
                await pilot.click("Board", place_of(app, HAND))
            else:
                await drag(pilot, NAMES[action], Spot("foundation", 1))
        assert "You won" in app.message
        for keys in (["t"], ["escape", "n", "n", "t"]):
            await pilot.press(*keys)
            lines = [str(label.render()).split() for label in app.screen.query("Label")]
            assert [line[-1] for line in lines[1:5]] == ["1", "1", "52.0", "0.0"]
    assert new_app(tmp_path, "kabale").saved.statistics[3].won == 1


@in_terminal
async def test_hints_watching_and_win_game(tmp_path):
    app = new_app(tmp_path, deal=shuffled(0))
    async with app.run_test() as pilot:
        await pilot.press("h")
        await until(pilot, lambda: app.message == "heuristic: turn the hand")
        await pilot.press("g")
        await until(pilot, lambda: len(moves(app)) >= 2)
        await pilot.press("g")
        assert not app.is_helping
        assert app.saved.recorded.episode.marks == ["hint", "agent"]
        await pilot.press("m", "down", "enter")
        await until(pilot, lambda: "finished and won" in app.message)
        assert (moves(app), app.saved.statistics[3].won, app.saved.statistics[3].marked) == (
            [],
            1,
            1,
        )
        app.preferences.agent = "[b]nobody"
        await pilot.click("#hint")
        await until(pilot, lambda: "unknown agent '[b]nobody'" in app.message)


@pytest.mark.parametrize("text", ["", "{", "[]", '{"format": 1}', '{"format": 1, "sound": 3}'])
@in_terminal
async def test_a_damaged_file_is_set_aside(tmp_path, text):
    (tmp_path / "klondike.json").write_text(text)
    (tmp_path / "klondike.json.damaged").write_text("an earlier one")
    app = new_app(tmp_path)
    async with app.run_test():
        assert "set aside" in app.message
    assert (tmp_path / "klondike.json-2.damaged").read_text("utf-8") == text
    assert json.loads((tmp_path / "klondike.json").read_text("utf-8"))["format"] == 1


def test_a_newer_format_is_left_alone(tmp_path):
    (tmp_path / "options.json").write_text('{"format": 2}')
    with pytest.raises(ValueError, match="newer"):
        new_app(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["options.json"]


@in_terminal
async def test_two_windows_keep_both_their_games_and_statistics(tmp_path):
    first, second = new_app(tmp_path), new_app(tmp_path)
    async with first.run_test() as pilot:
        await pilot.press("1", "n", "1", "n", "1")
    async with second.run_test() as pilot:
        await pilot.press("1", "n", "t")
        assert str(second.screen.query("Label")[1].render()).split()[-1] == "3"
    assert moves(new_app(tmp_path)) == ["turn"]


@in_terminal
async def test_a_window_that_is_too_small_says_so(tmp_path):
    app = new_app(tmp_path)
    async with app.run_test(size=(40, 10)) as pilot:
        assert app.board.render().plain == "This window is 40×10. Please make it 80×24."
        await pilot.resize_terminal(80, 24)
        await pilot.pause()  # until the board has its new size
        assert "24 left" in app.board.render().plain
