"""Luck, mistakes and the solver's hindsight on the replay page."""

import re
import shlex

import pytest

from browsing import PHONE_AND_DESK, assert_fits, expect, record
from helpers import episode_of
from kabale_env import write_episodes

pytestmark = pytest.mark.slow
REVIEW = "render e.jsonl --review --seconds 0.05 --jobs 0 --out games.html"


def analyses_on(page):
    return page.evaluate("() => games.map((game) => game.analysis)")


def open_game(page, number):
    page.locator("#games button").nth(number).click()


def dollars_in(text):
    return [int(sign.replace("−", "-") + size) for sign, size in re.findall(r"(−?)\$(\d+)", text)]


def test_the_solvers_verdict_and_two_agents_side_by_side(kabale, visit):
    record(kabale, "kabale", ["greedy", "ppo"], 12)
    kabale("render e.jsonl --analyse --seconds 30 --out games.html")
    page = visit("games.html")
    page.locator("#games button", has_text="unwinnable").first.click()
    expect(page.locator(".analysis")).to_contain_text("no play wins it")
    page.locator("#games button", has_text="lost at step").first.click()
    page.get_by_text("Show it").click()
    expect(page.locator(".moves .current").last).to_contain_text("in hindsight, lost here")
    expect(page.locator(".analysis")).to_contain_text("its move may have been right")
    page.select_option("#compare", index=1)
    expect(page.locator(".player h2")).to_contain_text(["greedy", "ppo"])


@PHONE_AND_DESK
def test_a_mistakes_button_shows_its_decision(kabale, visit, size):
    episodes = record(kabale, "KlondikeDraw3", ["greedy"], 3)
    kabale(REVIEW)
    page = visit("games.html", size=size)
    analyses = analyses_on(page)
    number = max(range(3), key=lambda number: len(analyses[number]["mistakes"]))
    mistakes = analyses[number]["mistakes"]
    assert len(mistakes) > 3
    open_game(page, number)
    expect(page.locator(".mistakes")).to_contain_text("the costliest first")
    page.locator(".mistakes summary").click()
    assert page.locator(".mistakes").evaluate("node => node.scrollHeight <= node.clientHeight")
    for place, mistake in enumerate(mistakes):
        line = page.locator(".mistakes li").nth(place)
        expect(line).to_contain_text(f"cost {round(100 * mistake['cost'])} points")
        line.locator("button").click()
        expect(page.locator(".step")).to_contain_text(f"{mistake['decided_at']} /")
        expect(page.locator(".table")).to_be_in_viewport(ratio=0.95)
        expect(page.locator(".table .moved")).to_have_count(0)
        for style, key in (("chosen", "action"), ("better", "better")):
            marked = page.locator(f".table .{style}").first
            expect(marked).to_have_attribute("data-card", str(mistake[key] // 3))
        better, played = (f"{mistake[key]:.0%}" for key in ("better_value", "value"))
        values = f"{better} after the better move, {played} after this one"
        expect(page.locator(".choice")).to_contain_text(values)
        expect(page.locator(".choice")).to_contain_text(mistake["better_words"])
        expect(page.locator(".moves .current").last).to_contain_text("cost")
        assert episodes[number].actions[mistake["step"]] == mistake["action"]
    assert_fits(page, size)


def test_a_mistake_has_one_view_from_the_chart_the_move_list_and_its_address(kabale, visit):
    record(kabale, "KabaleDraw3", ["greedy"], 12)
    kabale(REVIEW)
    page = visit("games.html")
    number, mistake = next(
        (number, mistake)
        for number, analysis in enumerate(analyses_on(page))
        for mistake in analysis["mistakes"]
        if mistake["step"] == analysis.get("step")  # the solver has a view of that move too
    )
    open_game(page, number)
    page.locator(f".plot .mistake[title^='Step {mistake['step'] + 1}:']").dispatch_event("click")
    expect(page.locator(".choice")).to_contain_text(f"Better{mistake['better_words']}")
    view = page.locator(".view").inner_html()
    page.wait_for_url("**&show=mistake")
    page.reload()
    assert page.locator(".view").inner_html() == view
    page.get_by_text("Show it").click()
    page.wait_for_url("**&show=hindsight")
    page.reload()
    expect(page.locator(".choice")).to_contain_text("In hindsight")
    page.locator(".moves li", has_text="lost here").click()
    assert page.locator(".view").inner_html() == view


def test_the_review_leads_and_a_move_that_was_right_is_no_fault(kabale, visit):
    record(kabale, "KlondikeDraw3", ["td"], 8)
    kabale(REVIEW)
    page = visit("games.html")
    number, analysis = next(
        (number, analysis)
        for number, analysis in enumerate(analyses_on(page))
        if analysis["verdict"] == "lost by a move" and not analysis["mistakes"]
    )
    open_game(page, number)
    expect(page.locator(".summary")).to_have_text(analysis["summary"])
    review, hindsight = (page.locator(box).bounding_box() for box in (".review", ".analysis"))
    assert review["y"] < hindsight["y"]
    expect(page.locator(".analysis")).to_contain_text("was no mistake")
    expect(page.locator(".moves .mistake, .plot .mistake")).to_have_count(0)
    figures = page.locator(".ledger b").all_inner_texts()
    *parts, result = (int(figure.replace("−", "-").rstrip("%")) for figure in figures)
    assert (parts[0], sum(parts)) == (round(100 * analysis["start"]), result)

    expect(page.locator(".chart")).to_contain_text(f"Chance of winning: {parts[0]}%")
    expect(page.locator(".chart")).to_contain_text("the agent's own value")
    expect(page.locator(".plot polyline")).to_have_count(2)
    worst = min(analysis["timeline"], key=lambda moment: moment["luck"])
    page.locator(f".plot .unlucky[title^='Step {worst['step'] + 1}:']").click()
    expect(page.locator(".step")).to_contain_text(f"{worst['step'] + 1} /")
    expect(page.locator(".choice")).to_contain_text(f"cost {round(-100 * worst['luck'])} points")
    expect(page.locator(".chart")).to_contain_text(f"Chance of winning: {worst['value']:.0%}")


def test_stopping_is_listed_by_its_cost_and_has_a_better_move(kabale, visit):
    episodes = record(kabale, "KlondikeDraw3", ["greedy"], 8)
    for episode in episodes:
        del episode.actions[40:]
        episode.finish(0)
    write_episodes("e.jsonl", episodes)
    kabale(REVIEW)
    page = visit("games.html")
    number, stopping = next(
        (number, stopping)
        for number, analysis in enumerate(analyses_on(page))
        if (stopping := analysis["stopping"]) and analysis["mistakes"]
        if stopping["cost"] > analysis["mistakes"][0]["cost"]
    )
    open_game(page, number)
    first = page.locator(".mistakes li").first
    expect(first).to_contain_text(["The end"])
    for way_there in (first.locator("button"), page.locator(".moves .ending")):
        page.keyboard.press("Home")
        way_there.click()
        expect(page.locator(".choice")).to_contain_text(f"Better{stopping['better_words']}")
        marked = page.locator(".table .better").first
        expect(marked).to_have_attribute("data-card", str(stopping["better"] // 3))


def test_money_reads_as_money(kabale, visit):
    episodes = record(kabale, "VegasDraw3", ["random"], 3)
    kabale(REVIEW)
    page, checked = visit("games.html"), 0
    for number, episode in enumerate(episodes):
        open_game(page, number)
        result = 5 * episode.last_position().foundation - 52
        assert dollars_in(page.locator("#games .current .end").inner_text()) == [result]
        *parts, total = dollars_in(page.locator(".ledger").inner_text())
        assert sum(parts) == total == result
        for line in page.locator(".mistakes > ol li").all():
            line.locator("button").click()
            better, played = dollars_in(page.locator(".choice").inner_text())
            assert dollars_in(line.inner_text()) == [better - played]
            checked += 1
    assert checked > 2


def test_on_a_phone_each_box_has_its_agents_name_and_marked_cards_can_be_read(kabale, visit):
    first = record(kabale, "KlondikeDraw3", ["random"], 2)[1]
    write_episodes("e.jsonl", [first, episode_of("random", "klondike", first.deal, "other", 1)])
    kabale(REVIEW)
    page = visit("games.html", "#game=0&with=1", size := (390, 664))
    assert_fits(page, size)
    for player, name in zip(page.locator(".player").all(), ["#0 random", "#1 other"], strict=True):
        for box in (".review", ".analysis", ".story", ".details"):
            expect(player.locator(f"{box} > .whose")).to_be_visible()
            expect(player.locator(f"{box} > .whose")).to_have_text(name)
    page.locator(".mistakes li", has_text="from the waste").first.locator("button").click()
    chip = page.locator(".chip.better, .chip.chosen").first
    expect(chip).to_be_in_viewport()
    assert chip.locator("b").bounding_box()["height"] >= 14


def test_the_command_of_a_habit_shows_its_worst_case(kabale, visit, folder):
    write_episodes("my games.jsonl", record(kabale, "KlondikeDraw3", ["greedy"], 3))
    shown = kabale("analyse --review --seconds 0.02 --jobs 0", "my games.jsonl").out
    cases = re.findall(r"Game (\d+), .*\. Better: (.*)\nkabale (.*)", shown)
    assert len(cases) > 1
    for game, better, command in cases[:2]:
        kabale("", *shlex.split(command))
        page = visit("mistake.html")
        expect(page.locator(".player h2")).to_contain_text(f"#{game} greedy")
        expect(page.locator(".choice")).to_contain_text(f"Better{better}")
