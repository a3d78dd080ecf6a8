"""The main path through the report and its replay, in Firefox."""

import shutil

import pytest
from marionette_driver import By, Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")


@pytest.mark.slow
@pytest.mark.skipif(not FIREFOX, reason="there is no Firefox on the PATH")
@pytest.mark.filterwarnings("ignore")
def test_from_the_report_to_a_losing_move(kabale, folder):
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
        Wait(browser).until(lambda _: "lost the game" in find(".analysis").text)
        find(".analysis button").click()
        step = int(find(".step").text.split()[0])
        assert browser.find_elements(By.CSS_SELECTOR, ".table .better")
        assert "lost here" in find(".moves .current.blunder").text
        find(".forward").send_keys(Keys.ARROW_RIGHT)
        Wait(browser).until(lambda _: browser.get_url().endswith(f"step={step + 1}"))
        browser.refresh()
        assert find(".step").text.startswith(f"{step + 1} /")
    finally:
        browser.quit(in_app=False)
