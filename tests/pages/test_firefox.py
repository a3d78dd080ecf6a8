"""The main paths through the report and a reviewed game, in Firefox."""

import shutil

import pytest

By = pytest.importorskip("marionette_driver").By
Wait = pytest.importorskip("marionette_driver").Wait
Keys = pytest.importorskip("marionette_driver.keys").Keys
Marionette = pytest.importorskip("marionette_driver.marionette").Marionette
FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.mark.slow
@pytest.mark.skipif(not FIREFOX, reason="there is no Firefox on the PATH")
@pytest.mark.filterwarnings("ignore")
def test_from_the_report_to_a_losing_move_and_from_the_chart_to_a_mistake(kabale, folder):
    kabale("benchmark klondike --agent greedy --agent ppo --games 12 --seconds 0.2 --report r.html")
    offline = {
        "network.proxy.type": 1,
        "network.dns.disabled": True,
        "services.settings.server": "data:,",
    }
    browser = Marionette(bin=FIREFOX, headless=True, prefs=offline, gecko_log=str(folder / "log"))
    browser.start_session()
    try:

        def find(selector):
            return browser.find_element(By.CSS_SELECTOR, selector)

        browser.navigate((folder / "r.html").as_uri())
        assert "ppo is best" in find("#verdict").text
        browser.find_element(By.PARTIAL_LINK_TEXT, "lost at step").click()
        Wait(browser).until(lambda _: "In hindsight" in find(".analysis").text)
        find(".analysis button").click()
        step = int(find(".step").text.split()[0])
        assert browser.find_elements(By.CSS_SELECTOR, ".table .better")
        assert "lost here" in find(".moves .current .hindsight").text
        find(".forward").send_keys(Keys.ARROW_RIGHT)
        Wait(browser).until(lambda _: browser.get_url().endswith(f"step={step + 1}"))
        browser.refresh()
        assert find(".step").text.startswith(f"{step + 1} /")

        kabale("render klondike --agent greedy --index 1 --review --seconds 0.02 --out g.html")
        browser.navigate((folder / "g.html").as_uri())
        assert find(".summary").text.startswith(("Lost", "Won"))
        browser.find_elements(By.CSS_SELECTOR, ".plot .mistake")[-1].click()
        Wait(browser).until(lambda _: browser.get_url().endswith("show=mistake"))
        shown = find(".choice").text
        browser.refresh()
        assert "after the better move" in shown
        assert find(".choice").text == shown
    finally:
        browser.quit(in_app=False)
