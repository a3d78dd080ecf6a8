"""The report, in a real browser."""

import json
import re

import pytest

from browsing import PHONE_AND_DESK, assert_fits, expect
from helpers import read_results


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
        expect(page.locator(".analysis")).to_contain_text("In hindsight")
    expect(page.locator("#games")).not_to_contain_text("unwinnable")


@pytest.mark.slow
def test_the_report_leads_with_the_users_agent_and_its_differences_run_one_way(kabale, visit):
    line = "benchmark KabaleDraw3 --agent heuristic@is_lost=0 --games 300 --jobs 1 --seconds 0.02"
    kabale(f"{line} --baselines --report r.html --json r.json")
    page = visit("r.html")
    verdict = (
        r"^heuristic@is_lost=0 has \S+ won, and is behind \d of the 9 other rows\. .* to \S+\* "
    )
    expect(page.locator("#verdict")).to_contain_text(re.compile(verdict))
    expect(page.locator("#report table").nth(1)).to_contain_text("search*")
    first, *others = page.locator("#report table").first.locator("tr").all_inner_texts()[1:]
    assert f"{read_results('r.json')[0]['win_rate']:.1%}" in first
    assert all("*" in row and "300" in row for row in others)
    bars = page.locator(".charts > div").nth(1).locator(".interval")
    colours = {
        bar.locator("span").first.inner_text(): bar.locator("rect").get_attribute("fill")
        for bar in bars.all()
    }
    assert all(name.startswith("heuristic@is_lost=0 − ") for name in colours)
    assert colours["heuristic@is_lost=0 − random*"] == "#7dbd9b"
    assert colours["heuristic@is_lost=0 − search*"] == "#e79098"
    expect(page.locator("#remarks")).to_contain_text("it is partial")
    expect(page.locator("#report")).not_to_contain_text("stalled")
    page.locator("#samples a").first.click()
    expect(page.locator(".player h2")).to_contain_text("won")


@pytest.mark.slow
def test_a_link_opens_the_decision_that_lost_and_home_scrolls_back(visit, report):
    page = visit(report)
    link = page.get_by_text(re.compile(r"lost at step")).first
    step = int(link.inner_text().split()[-1])
    link.click()
    expect(page.locator(".table .chosen")).not_to_have_count(0)
    expect(page.locator(".moves .current").last).to_contain_text(f"{step}")
    assert page.evaluate("() => scrollY") > 0
    page.keyboard.press("Home")
    page.wait_for_function("() => scrollY === 0")


@pytest.mark.slow
def test_scores_adjusted_for_luck_have_a_column_charts_and_a_sentence(kabale, visit):
    agents = "--agent heuristic --agent greedy"
    kabale(f"benchmark KlondikeDraw3 {agents} --games 20 --jobs 0 --episodes e.jsonl")
    kabale("compare e.jsonl --luck --report r.html --json r.json")
    page = visit("r.html")
    adjusted = f"{read_results('r.json')[0]['adjusted']:.1%}"
    expect(page.locator("#report table").first).to_contain_text(adjusted)
    chart = page.locator(".charts > div").filter(has_text="Games won, adjusted for luck")
    expect(chart).to_contain_text(adjusted)
    expect(page.locator("#verdict")).to_contain_text("Adjusted for luck, the difference is")
    expect(page.locator("#samples a")).not_to_have_count(0)


@PHONE_AND_DESK
@pytest.mark.slow
def test_money_leads_a_vegas_report_and_its_replays(kabale, visit, folder, size):
    agents = "--agent ppo --agent random"
    kabale(f"benchmark VegasDraw3 {agents} --games 60 --seconds 0.02 --report r.html --json r.json")
    [pair] = json.loads((folder / "r.json").read_text("utf-8"))["differences"]
    page = visit("r.html", size=size)
    assert_fits(page, size)
    expect(page.locator("#verdict")).to_contain_text(f"clear: {-pair['return_difference']:+.2f}")
    each, paired = page.locator(".charts > div").all()[:2]
    expect(each.locator("h3")).to_have_text("Money a game")
    expect(paired).to_contain_text(f"random − ppo{pair['return_difference']:+.2f}")
    expect(page.locator(".status")).to_have_text(re.compile(r"2 more passes, balance -\$?52"))
    page.locator(".moves .pass").first.click()
    expect(page.locator(".status")).to_contain_text("1 more pass, balance")
