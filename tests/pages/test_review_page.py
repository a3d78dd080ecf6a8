"""Losing moves and mistakes on the replay page."""

import pytest
from playwright.sync_api import expect

from browsing import PHONE_AND_DESK, assert_fits, record


@pytest.mark.slow
def test_analysis_and_two_agents_side_by_side(kabale, visit):
    record(kabale, "kabale", ["greedy", "ppo"], 12)
    kabale("render e.jsonl --analyse --seconds 30 --out games.html")
    page = visit("games.html")
    page.locator("#games button[title*='lost from the start']").first.click()
    expect(page.locator(".analysis")).to_contain_text("no play wins it")
    page.locator("#games button[title*='lost the game']").first.click()
    page.get_by_text("Show it").click()
    expect(page.locator(".moves .blunder")).to_contain_text("lost here")
    expect(page.locator(".analysis")).to_contain_text("This kept it alive")
    page.select_option("#compare", index=1)
    expect(page.locator(".player h2")).to_contain_text(["greedy", "ppo"])


@PHONE_AND_DESK
@pytest.mark.slow
def test_a_mistakes_button_shows_its_decision(kabale, visit, size):
    episodes = record(kabale, "KlondikeDraw3", ["greedy"], 3)
    kabale("render e.jsonl --review --seconds 0.02 --jobs 1 --out games.html")
    page = visit("games.html", size=size)
    number = page.evaluate("() => games.findIndex((game) => game.analysis.mistakes.length > 2)")
    page.locator("#games button").nth(number).click()
    expect(page.locator(".review")).to_contain_text("the costliest first")
    if size[0] < 400:
        expect(page.locator(".review .more")).to_be_visible()
    for place, mistake in enumerate(page.evaluate(f"() => games[{number}].analysis.mistakes")):
        line = page.locator(".review li").nth(place)
        better, played = (f"{mistake[key]:.0%}" for key in ("better_value", "value"))
        expect(line).to_contain_text(f"{better} after the better move, {played} after this one")
        line.locator("button").click()
        expect(page.locator(".step")).to_contain_text(f"{mistake['decided_at']} /")
        expect(page.locator(".table")).to_be_in_viewport(ratio=0.95)
        expect(page.locator(".table .moved")).to_have_count(0)
        for style, key in (("chosen", "action"), ("better", "better")):
            marked = page.locator(f".table .{style}").first
            expect(marked).to_have_attribute("data-card", str(mistake[key] // 3))
        expect(page.locator(".choice")).to_contain_text(mistake["better_words"])
        expect(page.locator(".moves .current").last).to_contain_text("cost")
        assert episodes[number].actions[mistake["step"]] == mistake["action"]
    assert_fits(page, size)
