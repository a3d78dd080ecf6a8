"""The replay page, in a real browser."""

import json
import re

import numpy as np
import pytest

from browsing import PHONE_AND_DESK, assert_fits, expect, record
from helpers import episode_of, made, shuffled
from kabale_agents.core.playing import play_game
from kabale_agents.human.recorded_game import RecordedGame
from kabale_env import Episode, Position, action_name, write_episodes

MARKUP = "</script><img src=x onerror=alert(1)>{{data}}"


def test_keys_slider_and_move_list_step_through_a_game(kabale, visit):
    episode, _ = record(kabale, "klondike", ["ppo"], 2)
    kabale("render e.jsonl --out games.html")
    page, last = visit("games.html"), len(episode.actions)
    expect(page.locator("#games button").first).to_contain_text(episode.end)
    expect(page.locator(".moves li").first).to_contain_text("turn the hand")
    expect(page.locator(".moves li").first).to_contain_text("times")
    page.locator(".moves li").nth(1).click()
    first_move = next(step for step, action in enumerate(episode.actions) if action != 156)
    expect(page.locator(".step")).to_have_text(f"{first_move + 1} / {last}")
    assert page.locator(".table .moved").count() >= 1
    expect(page.locator(".played")).to_contain_text(
        action_name("klondike", episode.actions[first_move])
    )
    expect(page.locator(".decision .value")).to_contain_text("value 0.")
    page.locator(".slider").fill(str(last))
    end = episode.last_position()
    expect(page.locator(".chart")).to_contain_text(f"on the foundations: {end.foundation}")
    expect(page.locator(".chart")).to_contain_text(f"face down: {end.face_down}")
    page.locator(".table").click()
    for key in ("Home", " "):
        page.keyboard.press(key)
    page.wait_for_function("() => players[0].step >= 3")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".player h2")).to_contain_text("#1 ppo")


@pytest.mark.parametrize(("game", "open_cards"), [("klondike", 7), ("kabale", 5)])
def test_the_switch_shows_what_the_agent_did_not_see(kabale, visit, game, open_cards):
    record(kabale, game, ["greedy"], 1)
    kabale("render e.jsonl --out games.html")
    page = visit("games.html")
    faces = page.locator(".table text, .table .chip b").filter(
        has_text=re.compile("^(10|[2-9AJQK])$")
    )
    expect(faces).to_have_count(open_cards)
    page.check("#all-cards")
    expect(faces).to_have_count(52)


def test_text_from_the_file_stays_text(kabale, visit):
    (episode,) = record(kabale, "kabale", ["greedy"], 1)
    episode.notes = [{"value": 0.25, "text": MARKUP}] * len(episode.actions)
    episode.agent, episode.marks = MARKUP, [MARKUP]
    episode.notes[1] = {"scores": {MARKUP: 1, "52": MARKUP}, "value": MARKUP}
    write_episodes("e.jsonl", [episode])
    kabale("render e.jsonl --out games.html")
    page = visit("games.html", "#game=0&step=1")
    expect(page.locator("#games .agent")).to_have_text(MARKUP)
    expect(page.locator(".decision")).to_contain_text("value 0.25")
    page.keyboard.press("ArrowRight")
    assert page.locator("img").count() == 0


@pytest.mark.slow
def test_a_long_file_is_paged(kabale, folder):
    record(kabale, "kabale", ["ppo"], 101)
    assert "Page 1 of 2: 100 of" in kabale("render e.jsonl --out a.html").err
    assert (folder / "a.html").stat().st_size < 5_000_000
    assert "Page 2 of 2: 1 of" in kabale("render e.jsonl --page 2 --out a.html").err


def test_a_damaged_episode_is_refused_with_its_line_and_step(kabale, folder):
    good = record(kabale, "kabale", ["greedy"], 1)[0].to_json()
    bad = json.loads(good)
    bad["actions"][3] = 99
    (folder / "e.jsonl").write_text(f"{good}\n{json.dumps(bad)}\n")
    assert "e.jsonl, line 2, step 3" in kabale("render e.jsonl --out a.html", status=2).err
    assert not (folder / "a.html").exists()


def test_scores_show_the_digits_that_the_agent_gave(kabale, visit):
    (episode,) = record(kabale, "klondike", ["greedy"], 1)
    episode.notes[:2] = [
        {"scores": {"0": 1003, "3": 1001, "6": 1.857}},
        {"scores": {"0": 0.0001, "3": 0.00005}},
    ]
    write_episodes("e.jsonl", [episode])
    kabale("render e.jsonl --out games.html")
    page = visit("games.html", "#game=0&step=1")
    expect(page.locator(".score > span:last-child")).to_have_text(["1003", "1001", "1.857"])
    page.keyboard.press("ArrowRight")
    expect(page.locator(".score > span:last-child")).to_have_text(["0.0001", "0.00005"])
    whole, half = (bar.bounding_box()["width"] for bar in page.locator(".bar").all())
    assert half == pytest.approx(whole / 2, abs=1)
    assert half > 20


def test_chances_add_up_and_the_chosen_move_is_marked(kabale, visit):
    episode, searched = record(kabale, "klondike", ["ppo", "search@budget=3000"], 1)
    kabale("render e.jsonl --out games.html")
    steps = [step for step, note in enumerate(episode.notes) if note and "plans" in note]
    for step in steps[:6]:
        page = visit("games.html", f"#game=0&step={step + 1}")
        expect(page.locator(".step")).to_contain_text(f"{step + 1} /")
        shown = page.locator(".score > span:last-child").all_inner_texts()
        assert sum(float(text.strip("<%")) for text in shown) == pytest.approx(100, abs=1)
        move = next(action for action in episode.actions[step:] if action != 156)
        expect(page.locator(".played")).to_contain_text(action_name("klondike", move))
        expect(page.locator(".meaning")).to_contain_text("chance of choosing")
    step = next(step for step, note in enumerate(searched.notes) if note and "follows_plan" in note)
    expect(visit("games.html", f"#game=1&step={step + 1}").locator(".plan")).to_contain_text(
        "earlier plan"
    )


@pytest.mark.slow
def test_the_address_follows_the_games_number_and_the_step(kabale, visit):
    record(kabale, "kabale", ["greedy", "random"], 60)
    kabale("render e.jsonl --page 2 --all-cards --out games.html")
    page = visit("games.html", "#game=115")
    expect(page.locator(".player h2")).to_contain_text("#115 random")
    expect(page.locator("#all-cards")).to_be_checked()
    for key in ("ArrowDown", "ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    page.wait_for_url("**#game=116&step=2")
    page.reload()
    expect(page.locator(".player h2")).to_contain_text("#116 random")
    expect(page.locator(".step")).to_contain_text("2 /")
    expect(visit("games.html", "#game=3").locator("#notice")).to_contain_text(
        "#3 is not on this page"
    )


@pytest.mark.slow
def test_every_game_is_on_one_page_with_the_others_of_its_deal(kabale, visit):
    record(kabale, "kabale", ["greedy", "random", "heuristic"], 40)
    shown = []
    for number in (1, 2):
        kabale(f"render e.jsonl --page {number} --out {number}.html")
        page = visit(f"{number}.html")
        shown += page.locator("#games .quiet").all_inner_texts()
        expect(page.locator("#compare option")).to_have_count(3)
    assert sorted(shown) == sorted(f"#{number}" for number in range(120))


def test_arrays_failed_explanations_and_crashes_are_shown(kabale, visit):
    class Troubled:
        steps = 0

        def act(self, observation, mask):
            self.steps += 1
            return 52 // (self.steps < 4)

        def explain(self):
            return [{"scores": np.arange(53) / 2}, {"text": "<b>I turn</b>"}][self.steps - 1]

    position = Position("kabale", shuffled(0))
    start = Episode.starting(position, "mine")
    write_episodes(
        "e.jsonl", [play_game(made(Troubled, "kabale"), position, 0, True).episode(start)]
    )
    kabale("render e.jsonl --out games.html")
    page = visit("games.html", "#game=0&step=1")
    expect(page.locator(".crash")).to_contain_text("after step 3: ZeroDivisionError")
    expect(page.locator(".played")).to_have_text("✓ turn26")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".said")).to_have_text("<b>I turn</b>")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".decision")).to_contain_text("explain() failed: IndexError")


@pytest.mark.slow
def test_controls_keep_their_keys_and_lists_follow(kabale, visit):
    record(kabale, "klondike", ["ppo"], 50)
    kabale("render e.jsonl --out games.html")
    page = visit("games.html", size=(1280, 600))
    page.focus("#all-cards")
    page.keyboard.press(" ")
    expect(page.locator("#all-cards")).to_be_checked()
    expect(page.locator(".play")).to_have_text("Play")
    for key in (*["ArrowDown"] * 45, "End"):
        page.keyboard.press(key)
    expect(page.locator("#games .current")).to_be_in_viewport()
    expect(page.locator(".moves .current")).to_be_in_viewport()
    phone = visit("games.html", "#game=1", (390, 664))
    expect(phone.locator(".forward")).to_be_in_viewport(ratio=1)
    assert min(phone.locator(".forward").bounding_box()[side] for side in ("width", "height")) >= 44


@pytest.mark.slow
def test_an_episode_plays_in_a_notebooks_frame(kabale, visit, folder):
    (episode,) = record(kabale, "kabale", ["ppo"], 1)
    (folder / "cell.html").write_text(f"<meta charset=utf-8>{episode._repr_html_()}", "utf-8")
    frame = visit("cell.html").frame_locator("iframe")
    frame.locator(".forward").click()
    expect(frame.locator(".step")).to_have_text(f"1 / {len(episode.actions)}")


@PHONE_AND_DESK
@pytest.mark.slow
def test_a_move_shows_the_replies_that_chose_it(kabale, visit, size):
    episode = episode_of("greedy", "klondike", shuffled(1), "m" * 150 + "-tail", stock="direct")
    del episode.actions[2:]
    first, second = (action_name("klondike", action) for action in episode.actions)
    retried = [{"text": "I pass", "fault": "missing"}, {"move": first}]
    episode.notes = [
        {"text": "thinking\n" * 60 + f"Move: {first}", "replies": retried},
        {"text": f"Move: {second}", "replies": [{"move": second}]},
        {"text": "No idea", "replies": [{"fault": "missing"}]},
    ]
    episode.end, episode.won, episode.reason = "gave up", False, "unusable replies"
    write_episodes("e.jsonl", [episode])
    kabale("render e.jsonl --out games.html")
    page = visit("games.html", size=size)
    assert_fits(page, size)
    expect(page.locator("#tally")).to_have_text("1 game, 0 won")
    assert page.locator("#games .agent").evaluate("node => node.scrollWidth <= node.clientWidth")
    page.locator(".moves li").first.click()
    readings = ["Reply 1 of 2, unusable: missing", f"Reply 2 of 2, read as {first}"]
    expect(page.locator(".reading")).to_have_text(readings)
    page.locator(".decision").scroll_into_view_if_needed()
    expect(page.locator(".reading").last).to_be_in_viewport()
    page.keyboard.press("End")
    expect(page.locator(".decision h3")).to_contain_text(["Why step 2", "Why it gave up"])
    expect(page.locator(".ending")).to_have_text("The end: gave up: unusable replies")


def test_a_saved_game_is_unfinished_and_lists_its_change_of_rules(kabale, visit, folder):
    played = RecordedGame.new("klondike", shuffled(0), {"draw": 3})
    played.play([156, 156])
    played.change_options(draw=1)
    played.play([156])
    write_episodes("e.jsonl", [played.episode])
    kabale("render e.jsonl --out games.html")
    page = visit("games.html")
    expect(page.locator(".player h2")).to_contain_text("the rules change to draw 1 · unfinished")
    entries = ["2 times", "the rules change to draw 1", "turn the hand", "unfinished"]
    expect(page.locator(".moves li")).to_contain_text(entries)
    kabale("render e.jsonl --out game.txt")
    assert "change to draw 1" in (text := (folder / "game.txt").read_text("utf-8"))
    assert "unfinished" in text


@pytest.mark.slow
def test_keys_do_what_the_focused_control_promises(kabale, visit):
    record(kabale, "klondike", ["ppo", "greedy", "heuristic"], 2)
    kabale("render e.jsonl --out games.html")
    page = visit("games.html", size=(1280, 600))
    for control in (".moves", ".decision", "#compare", "#compare"):
        page.focus(control)
        page.keyboard.press("ArrowDown")
        expect(page.locator(".player h2").first).to_contain_text("#0 ppo")
    expect(page.locator(".player h2").last).to_contain_text("#4 heuristic")
    page.focus("#games .current")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#games button").nth(1)).to_be_focused()
    page.keyboard.press("Tab")
    expect(page.locator("#all-cards")).to_be_focused()
