"""A real browser."""

import shutil

import pytest

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), ""
)


@pytest.fixture(scope="module")
def browser():
    if not BROWSER:
        pytest.skip("there is no Chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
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
