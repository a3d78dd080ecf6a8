"""Two games on one replay page."""

import pytest

from browsing import PHONE_AND_DESK, assert_fits, expect, record
from helpers import episode_of
from kabale_env import write_episodes


@pytest.fixture
def pair(kabale):
    short, long = sorted(
        record(kabale, "klondike", ["greedy", "ppo"], 1), key=lambda e: len(e.actions)
    )
    long.agent = "m" * 150
    other_rules = episode_of("greedy", "klondike", short.deal, "draw one", draw=1)
    write_episodes("e.jsonl", [short, long, other_rules])
    kabale("render e.jsonl --out games.html")
    return short, long


@pytest.mark.slow
def test_two_games_step_together_from_their_first_difference(visit, pair):
    page = visit("games.html", size=(1280, 800))
    expect(page.locator("#compare option")).to_have_text(["nobody", f"#1 {pair[1].agent}"])
    page.select_option("#compare", index=1)
    page.click("#difference")
    step = int(page.locator("#difference").inner_text().split()[-1])
    expect(page.locator(".step")).to_contain_text([f"{step} /"] * 2)
    one, other = (table.inner_html() for table in page.locator(".table").all())
    assert one != other
    page.uncheck("#together")
    page.locator(".forward").last.focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".step")).to_contain_text([f"{step} /", f"{step + 1} /"])


@pytest.mark.slow
def test_both_play_to_their_ends_and_the_address_follows(visit, pair):
    short, long = (len(episode.actions) for episode in pair)
    page = visit("games.html", f"#game=0&step={short - 1}&with=1")
    page.locator(".play").first.click()
    page.wait_for_url(f"**#game=0&step={short + 2}&with=1")
    page.keyboard.press("End")
    page.wait_for_url(f"**#game=0&step={long}&with=1")
    page.reload()
    expect(page.locator(".step")).to_have_text([f"{long} / {long}"] * 2)


@PHONE_AND_DESK
@pytest.mark.slow
def test_past_the_shorter_games_end_both_keep_one_position(visit, pair, size):
    short, long = (len(episode.actions) for episode in pair)
    page = visit("games.html", f"#game=1&step={short + 1}&with=0", size)
    counters, slider = page.locator(".step"), page.locator(".slider").last
    expect(counters).to_have_text([f"{short + 1} / {long}"] * 2)
    expect(page.locator(".choice").last).to_have_text(f"This game ended at step {short}.")
    slider.fill(f"{short + 5}")
    expect(counters).to_have_text([f"{short + 5} / {long}"] * 2)
    actions = pair[1].actions
    stops = [n for n in range(short, long) if not actions[n - 1] == actions[n] == 156]
    later = [step for step in stops if step > short + 5]
    slider.focus()  # the keys now go to the shorter game
    for key, step in (("Right", later[0]), ("Right", later[1]), ("Left", later[0])):
        page.keyboard.press(f"Shift+Arrow{key}")
        expect(counters).to_have_text([f"{step} / {long}"] * 2)
        expect(slider).to_have_value(f"{step}")


@pytest.mark.slow
def test_a_phone_shows_both_tables(visit, pair):
    page = visit("games.html", "#game=0&step=9&with=1", size := (390, 664))
    assert_fits(page, size)
    page.locator(".player h2").first.evaluate("node => node.scrollIntoView()")
    for table in page.locator(".table").all():
        expect(table).to_be_in_viewport(ratio=1)
