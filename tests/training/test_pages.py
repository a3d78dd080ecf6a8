"""The replay page and the report, in a real browser."""

import json
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import episode_of, made, read_results, shuffled
from kabale_agents.core.playing import play_game
from kabale_agents.human.sitting import Sitting
from kabale_env import Episode, Position, action_name, read_episodes, write_episodes
from kabale_env.page.data import game_data, most_bytes

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), ""
)
MARKUP = "</script><img src=x onerror=alert(1)>{{data}}"


@pytest.fixture(scope="module")
def browser():
    if not BROWSER:
        pytest.skip("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def visit(browser, folder):
    """Opens a page, which must raise no error and fetch nothing."""
    page, faults = browser.new_page(viewport={"width": 1400, "height": 950}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.is_navigation_request() or faults.append(request))

    def open_page(name, address="", size=(1400, 950)):
        page.set_viewport_size({"width": size[0], "height": size[1]})
        page.goto((folder / name).as_uri() + address)
        return page

    yield open_page
    page.close()
    assert not faults


def record(kabale, game, agents, games):
    flags = " ".join(f"--agent {agent}" for agent in agents)
    kabale(f"benchmark {game} {flags} --games {games} --jobs 1 --episodes e.jsonl")
    return list(read_episodes("e.jsonl"))


def test_keys_slider_and_move_list_step_through_a_game(kabale, visit):
    episode, _ = record(kabale, "klondike", ["ppo"], 2)
    kabale("render e.jsonl --out games.html")
    page, last = visit("games.html"), len(episode.actions)
    expect(page.locator("#games button").first).to_contain_text(episode.outcome)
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
    faces = page.locator(".table text").filter(has_text=re.compile("^(10|[2-9AJQK])$"))
    expect(faces).to_have_count(open_cards)
    page.check("#all-cards")
    expect(faces).to_have_count(52)


@pytest.mark.slow
def test_analysis_and_two_agents_side_by_side(kabale, visit):
    record(kabale, "kabale", ["greedy", "ppo"], 12)
    kabale("render e.jsonl --analyse --seconds 30 --out games.html")
    page = visit("games.html")
    page.locator("#games button[title*='lost from the start']").first.click()
    expect(page.locator(".analysis")).to_contain_text("no play wins it")
    page.locator("#games button[title*='lost the game']").first.click()
    page.get_by_text("Go there").click()
    expect(page.locator(".moves .blunder")).to_contain_text("lost here")
    expect(page.locator(".analysis")).to_contain_text("This kept it alive")
    page.select_option("#compare", index=1)
    expect(page.locator(".player h2")).to_contain_text(["greedy", "ppo"])


def test_text_from_the_file_stays_text(kabale, visit, user_agents):
    (episode,) = record(kabale, "kabale", ["user_agents:Explains"], 1)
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
def test_the_report_has_charts_and_links_to_games(kabale, visit):
    agents = "--agent greedy --agent ppo"
    kabale(f"benchmark kabale {agents} --games 60 --jobs 1 --ceiling --report r.html --json r.json")
    page = visit("r.html")
    expect(page.locator(".charts h3")).to_have_count(5)
    expect(page.locator(".charts")).to_contain_text(f"{read_results('r.json')[1]['win_rate']:.1%}")
    for column, outcome in ((8, "won"), (9, re.compile("dead end|no move left"))):
        page.locator("#report tr").nth(2).locator("td").nth(column).locator("a").first.click()
        expect(page.locator(".player h2")).to_contain_text(outcome)
        expect(page.locator(".player h2")).to_contain_text("ppo")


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
def test_every_game_is_on_one_page_and_the_notice_says_which(kabale, visit, folder):
    episodes = record(kabale, "kabale", ["greedy", "random"], 15)
    for episode in episodes:
        episode.notes = [{"text": "<é" * 500}] * len(episode.actions)
    write_episodes("e.jsonl", episodes)
    notice, shown = kabale("render e.jsonl --out a.html").err, []
    pages = int(re.search(r"Page 1 of (\d+)", notice)[1])
    assert re.search(r"Page 2 has #\d+", notice)
    for number in range(1, pages + 1):
        kabale(f"render e.jsonl --page {number} --out {number}.html")
        assert (folder / f"{number}.html").stat().st_size < 5_000_000
        page = visit(f"{number}.html")
        shown += page.locator("#games .quiet").all_inner_texts()
        expect(page.locator("#compare")).to_be_enabled()
    assert sorted(shown) == sorted(f"#{number}" for number in range(30))


@pytest.mark.parametrize("name", ["random", "greedy", "ppo"])
@pytest.mark.parametrize("options", [{}, {"draw": 1}, {"stock": "direct", "draw": 1}], ids=str)
def test_the_bound_on_a_games_size_holds(name, options):
    for seed in range(4):
        episode = episode_of(name, "klondike", shuffled(seed), **options)
        assert len(json.dumps(game_data(0, episode), separators=",:")) < most_bytes(episode)


@pytest.mark.slow
def test_two_games_step_together_from_their_first_difference(kabale, visit):
    first, second = record(kabale, "klondike", ["greedy", "ppo"], 1)
    other_rules = episode_of("greedy", "klondike", first.deal, "draw one", draw=1)
    write_episodes("e.jsonl", [first, second, other_rules])
    kabale("render e.jsonl --analyse --seconds 0.05 --out games.html")
    page = visit("games.html", size=(1280, 800))
    assert page.locator(".table").bounding_box()["width"] > 500
    expect(page.locator("#compare option")).to_have_text(["nobody", "#1 ppo"])
    page.select_option("#compare", index=1)
    parting = next(
        n for n, (a, b) in enumerate(zip(first.actions, second.actions, strict=False)) if a != b
    )
    page.click("#difference")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".step")).to_contain_text([f"{parting + 1} /"] * 2)
    for moves in page.locator(".moves").all():
        expect(moves).to_be_in_viewport(ratio=0.95)
    page.uncheck("#together")
    for _ in range(1000):
        if page.evaluate("() => players[1].node.contains(document.activeElement)"):
            break
        page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".step")).to_contain_text([f"{parting + 1} /", f"{parting + 2} /"])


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
def test_the_analysis_marks_the_saving_card_and_explains_itself(kabale, visit, folder):
    episodes = record(kabale, "klondike", ["heuristic"], 16)
    kabale("analyse e.jsonl --seconds 0.2 --json a.json")
    kabale("render e.jsonl --analyse --seconds 5 --out games.html")
    losses = list(enumerate(json.loads((folder / "a.json").read_text())["results"]))
    number, loss = next((n, loss) for n, loss in losses if loss.get("better") == 156)
    page = visit("games.html", f"#game={number}&step={loss['step']}")
    assert page.locator(".table .better").count() >= 1
    expect(page.locator(".analysis")).to_contain_text("solver sees the hidden cards")
    expect(page.locator(".key")).to_contain_text("would have kept the game alive")
    expect(page.locator("#games .blunder").first).to_contain_text("✗ step")
    last_gains = [[p.foundation for p in episode.replay()][-2:] for episode in episodes]
    won = next(number for number, (before, after) in enumerate(last_gains) if after > before + 1)
    expect(visit("games.html", f"#game={won}").locator(".moves .auto")).to_contain_text("Auto-win")


@pytest.fixture
def report(kabale):
    agents = "--agent ppo --agent greedy --agent heuristic@turns_hand=-3,is_lost=-5"
    kabale(f"benchmark kabale {agents} --games 80 --jobs 1 --report r.html")
    return "r.html"


@pytest.mark.slow
def test_the_report_on_a_phone(visit, report):
    page = visit(report, size=(390, 800))
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 390
    expect(page.locator("#verdict")).to_contain_text(re.compile("is best.*clear|are level"))
    expect(page.locator("#report")).to_contain_text("unwinnable deal")
    assert all(bar.bounding_box()["width"] > 300 for bar in page.locator(".interval svg").all())
    assert page.locator("#report td").first.bounding_box()["width"] > 100
    differences = page.locator(".charts > div").filter(has_text="Paired difference")
    expect(differences).to_contain_text("is_lost=-5 − greedy")
    expect(differences.locator(".zero")).to_have_count(3)
    loss, *_, gain = (bar.get_attribute("fill") for bar in differences.locator("rect").all())
    assert loss != gain


@pytest.mark.slow
def test_a_reports_sample_losses_could_be_won_and_their_links_work_twice(visit, report):
    page = visit(report, size=(1280, 600))
    page.keyboard.press("ArrowDown")
    page.wait_for_function("() => scrollY > 0")
    for _ in range(2):
        page.get_by_text(re.compile(r"lost at step")).first.click()
        expect(page.locator(".analysis")).to_be_in_viewport()
        expect(page.locator(".analysis")).to_contain_text("lost the game")
    expect(page.locator("#games")).not_to_contain_text("unwinnable")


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


PHONE_AND_DESK = pytest.mark.parametrize("size", [(390, 800), (1400, 950)], ids=["phone", "desk"])


def assert_fits(page, size):
    assert page.evaluate("() => document.documentElement.scrollWidth") <= size[0]


@PHONE_AND_DESK
@pytest.mark.slow
def test_money_leads_a_vegas_report_and_its_replays(kabale, visit, folder, size):
    agents = "--agent heuristic --agent ppo --agent random --agent greedy --group weak=[gr]*"
    kabale(f"benchmark VegasDraw3 {agents} --games 30 --seconds 0.02 --report r.html --json r.json")
    record = json.loads((folder / "r.json").read_text())
    page, [pair] = (
        visit("r.html", size=size),
        [d for d in record["differences"] if d["agent"] == "ppo"],
    )
    assert_fits(page, size)
    expect(page.locator("#verdict")).to_contain_text(
        re.compile(r"^weak has -[\d.]+ a game over its 2")
    )
    expect(page.locator("#verdict")).to_contain_text(
        f"{abs(pair['return_difference']):.2f} a game on"
    )
    expect(page.locator("#report table").first).to_contain_text("random, greedy")
    group, each, paired = page.locator(".charts > div").all()[:3]
    expect(group.locator("h3")).to_contain_text("Money a game: each group")
    expect(paired).to_contain_text(f"ppo − heuristic{pair['return_difference']:+.2f}")
    assert each.locator("rect").nth(2).get_attribute("fill") == "#e79098"  # random's clear loss

    expect(page.locator(".status")).to_have_text("2 more passes, balance -52")
    page.locator(".moves .pass").first.click()
    expect(page.locator(".status")).to_contain_text("1 more pass, balance")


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
    expect(page.locator(".decision h3")).to_contain_text(["Why step 2", "Why it stopped"])
    expect(page.locator(".ending")).to_have_text("The end: stopped after unusable replies")


def test_a_saved_game_is_unfinished_and_lists_its_change_of_rules(kabale, visit, folder):
    sitting = Sitting.new("klondike", shuffled(0), {"draw": 3})
    sitting.play([156, 156])
    sitting.change_options(draw=1)
    sitting.play([156])
    write_episodes("e.jsonl", [sitting.episode])
    kabale("render e.jsonl --out games.html")
    page = visit("games.html")
    expect(page.locator(".player h2")).to_contain_text("the rules change to draw 1 · unfinished")
    entries = ["2 times", "the rules change to draw 1", "turn the hand", "unfinished"]
    expect(page.locator(".moves li")).to_contain_text(entries)
    kabale("render e.jsonl --out game.txt")
    assert "change to draw 1" in (text := (folder / "game.txt").read_text("utf-8"))
    assert "unfinished" in text


@PHONE_AND_DESK
@pytest.mark.slow
def test_the_page_lists_the_mistakes_and_jumps_to_each(kabale, visit, size):
    record(kabale, "klondike", ["greedy"], 2)
    kabale("render e.jsonl --review --seconds 0.02 --out games.html")
    page = visit("games.html", size=size)
    number = page.evaluate("() => games.findIndex((game) => game.analysis.mistakes.length)")
    page.locator("#games button").nth(number).click()
    worst = page.evaluate(f"() => games[{number}].analysis.mistakes[0]")
    assert_fits(page, size)
    first = page.locator(".review li").first
    expect(first).to_contain_text(f"cost {round(100 * worst['cost'])} points")
    expect(first).to_contain_text(f"Better: {worst['better_words']}")
    first.locator("button").click()
    expect(page.locator(".step")).to_contain_text(f"{worst['step']} /")
    assert page.locator(".table .wiser").count() >= 1
    expect(page.locator(".moves .mistake").first).to_contain_text("cost")
