"""The playground in examples/page, in headless Chromium."""

import json

import pytest

from support.browser import Browser

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def page(browser: Browser) -> Browser:
    browser("page.faults = []; page.on('pageerror', (error) => page.faults.push(String(error)))")
    browser("await page.goto(`${site}/examples/page/index.html`)")
    browser.shows("#agents", "tests")
    return browser


def try_lesson(page: Browser, title: str) -> None:
    page("await page.locator('#lessons button', {hasText: a[0]}).click()", title)
    page.shows("#lessons [aria-current=true]", title)


def press(page: Browser, agent: str, move: str) -> None:
    page("await page.click(a[0])", f'#agents button[name="{agent}"][value="{move}"]')


def terminal(agent: str) -> str:
    return f'#agents [aria-label="{agent}"] pre'


def test_each_thing_to_try_goes_as_its_guide_says(page: Browser) -> None:
    page.shows("header", "ask one another for work")
    page.picture("page-first")

    try_lesson(page, "Ask an agent")
    page.shows(terminal("tests"), "Which tests fail?")
    page.shows("#receipts", "tests has it, and has yet to answer.")
    page.picture("page-asked")
    press(page, "tests", "Reply")
    page.shows("#receipts", "tests replied.answeredTwo fail")
    page.picture("page")
    try_lesson(page, "Ask an agent")
    press(page, "tests", "End the turn")
    page.shows("#receipts", "these last words.finishedI have looked.")

    try_lesson(page, "Let one agent ask another")
    page.shows(terminal("tests"), "from peer api")
    press(page, "tests", "Crash")
    page.shows("#receipts", "tests crashed before it answered.")
    page.shows(terminal("api"), "signal 9")
    page.picture("page-crash")

    try_lesson(page, "busy agent")
    page.shows("#receipts", "It waits, because docs is in the middle of a turn.")
    press(page, "docs", "End the turn")
    page.shows("#receipts", "docs has it.")

    try_lesson(page, "at a dialog")
    page.shows("#refusal", "choose “even after a dialog”")
    page("await page.selectOption('#mode', 'follow-up'); await page.click('button[value=send]')")
    page.shows("#receipts", "It waits, because docs is at a dialog.")
    page.picture("page-dialog")
    press(page, "docs", "Answer the dialog")
    press(page, "docs", "End the turn")
    page.shows(terminal("docs"), "The endpoint has changed.")

    try_lesson(page, "while you are typing")
    page.shows("#receipts", "docs has a half-written prompt")
    press(page, "docs", "Delete the draft")
    page.shows("#receipts", "docs has it.")

    try_lesson(page, "twice")
    page.shows("#refusal", "A repeat")
    page.shows("#receipts", "docs has it.")
    assert page("return page.locator('#receipts tr').count()") == 1

    try_lesson(page, "stranger")
    page.shows("#refusal", "audience_not_authorized")
    page.shows("#receipts", "None yet.")
    assert page("return page.faults") == []


def test_what_a_visitor_writes_stays_text(page: Browser) -> None:
    page("await page.fill('#body', a[0]); await page.click('button[value=send]')", MARKUP)
    page.shows("#receipts", f"{MARKUP}api has it.")
    page.shows(terminal("api"), MARKUP)

    page("await page.click('summary')")
    registry = {"version": 1, "goal": "other", "agents": ["api", {"id": "new", "about": MARKUP}]}
    page("await page.fill('#registry', a[0])", json.dumps(registry))
    page.shows("#packet", MARKUP)
    page("await page.selectOption('#target', 'new'); await page.click('button[value=ask]')")
    page.shows(terminal("new"), MARKUP)
    page("await page.fill('#registry', a[0])", json.dumps({**registry, "agents": [MARKUP]}))
    page.shows("#registry-fault", MARKUP)
    page("await page.selectOption('#caller', '(a stranger)')")
    page.shows("#packet", "audience_not_authorized")
    assert page("return [await page.locator('img').count(), page.faults]") == [0, []]
