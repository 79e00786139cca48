"""The report in a real browser. Every test also fails on a request, a dialog or a console error."""

import ledgers
import pytest
from browser import chromium
from playwright.sync_api import expect

# Other jobs share the machine, so Playwright's default of 5 seconds for an assertion is too short.
TIMEOUT_MS = 120_000
expect.set_options(timeout=TIMEOUT_MS)


@pytest.fixture(scope="session")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def estate(tmp_path_factory):
    return ledgers.estate(tmp_path_factory.mktemp("estate"))


@pytest.fixture
def faults():
    faults = []
    yield faults
    assert faults == []


@pytest.fixture
def visit(browser, faults):
    contexts = []

    def visit(report, fragment="", **options):
        address = report.path.as_uri()
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(TIMEOUT_MS)
        page.on("request", lambda it: it.url.split("#")[0] == address or faults.append(it.url))
        page.on("console", lambda it: faults.append(it.text))
        page.on("pageerror", lambda it: faults.append(str(it)))
        page.on("dialog", lambda it: (faults.append(it.message), it.dismiss()))
        page.goto(address + fragment)
        return page

    yield visit
    for context in contexts:
        context.close()
