"""examples/page, in headless Chromium."""

import json

MARKUP = "<img src=x onerror=alert(1)>"


def send(browser, text):
    browser("await page.fill('#body', a[0]); await page.click('#send button')", text)


def flip(browser, state):
    browser("await page.selectOption('select[name=\"shop/docs\"]', a[0])", state)


def test_the_page_lists_refuses_holds_and_delivers(browser):
    browser("await page.goto(`${site}/examples/page/index.html`)")
    browser.shows("#packet", '"caller_agent_id": "api"')
    flip(browser, "blocked")
    send(browser, MARKUP)
    browser.shows("#refusal", "agent_blocked")
    flip(browser, "working")
    send(browser, MARKUP)
    browser.shows("#receipts", "queued (working)")
    flip(browser, "idle")
    browser.shows("#receipts", f"active{MARKUP}")
    browser.shows("#submitted", "from peer api")
    send(browser, "And one more thing.")
    browser.shows("#receipts", "queued (working)")
    browser.picture("page")

    registry = {"version": 1, "goal": "shop", "agents": [{"id": "api", "about": MARKUP}]}
    browser("await page.fill('#registry', a[0])", json.dumps(registry))
    browser.shows("#packet", MARKUP)
    browser("await page.fill('#registry', a[0])", json.dumps({**registry, "agents": [MARKUP]}))
    browser.shows("#registry-fault", MARKUP)
    browser("await page.selectOption('#caller', '(unproven)')")
    browser.shows("#packet", "audience_not_authorized")
    assert browser("return page.locator('img').count()") == 0
