"""The replay page and the report, in a real browser."""

import json
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import read_results
from kabale_env import read_episodes, write_episodes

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

    def open_page(name):
        page.goto((folder / name).as_uri())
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
    expect(page.locator("#games button").first).to_contain_text(episode.end)
    expect(page.locator(".moves li").first).to_contain_text("turn the hand")
    expect(page.locator(".moves li").first).to_contain_text("times")
    page.locator(".moves li").nth(1).click()
    first_move = next(step for step, action in enumerate(episode.actions) if action != 156)
    expect(page.locator(".step")).to_have_text(f"{first_move + 1} / {last}")
    assert page.locator(".table .moved").count() >= 1
    page.keyboard.press("ArrowLeft")
    expect(page.locator(".decision .played")).to_be_visible()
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
    page = visit("games.html")
    expect(page.locator("#games .agent")).to_have_text(MARKUP)
    expect(page.locator(".decision")).to_contain_text("value 0.250")
    page.keyboard.press("ArrowRight")
    assert page.locator("img").count() == 0


def test_the_report_has_charts_and_links_to_games(kabale, visit):
    agents = "--agent greedy --agent ppo"
    kabale(f"benchmark kabale {agents} --games 60 --jobs 1 --ceiling --report r.html --json r.json")
    page = visit("r.html")
    expect(page.locator(".charts h3")).to_have_count(5)
    expect(page.locator(".charts")).to_contain_text(f"{read_results('r.json')[1]['win_rate']:.1%}")
    for column, outcome in ((5, "won"), (6, re.compile("dead end|gave up"))):
        page.locator("#report tr").nth(2).locator("td").nth(column).locator("a").first.click()
        expect(page.locator(".player h2")).to_contain_text(outcome)
        expect(page.locator(".player h2")).to_contain_text("ppo")


def test_a_long_file_is_paged(kabale, folder):
    record(kabale, "klondike", ["ppo"], 101)
    assert "Page 1 of 2: 100 of" in kabale("render e.jsonl --out a.html").err
    assert "Cut" not in (folder / "a.html").read_text("utf-8").partition('"notice"')[2][:200]
    assert (folder / "a.html").stat().st_size < 5_000_000
    assert "Page 2 of 2: 1 of" in kabale("render e.jsonl --page 2 --out a.html").err


def test_a_damaged_episode_is_refused_with_its_line_and_step(kabale, folder):
    good = record(kabale, "kabale", ["greedy"], 1)[0].to_json()
    bad = json.loads(good)
    bad["actions"][3] = 99
    (folder / "e.jsonl").write_text(f"{good}\n{json.dumps(bad)}\n")
    assert "e.jsonl, line 2, step 3" in kabale("render e.jsonl --out a.html", status=2).err
    assert not (folder / "a.html").exists()
