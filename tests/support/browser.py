"""One page of headless Chromium."""

import json
import os
import subprocess
from pathlib import Path

from support.peerage import ROOT, NeverHappened


class Browser:
    def __init__(self):
        command = ["node", ROOT / "tests/support/browser_driver.js"]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )

    def __call__(self, body, *args):
        """Runs Playwright code, with `page`, `site` (the checkout's URL) and `a` for the arguments."""
        print(json.dumps([body, args], default=str), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        if "error" in answer:
            self.picture("failure")
        if answer.get("error", "").startswith("TimeoutError"):
            raise NeverHappened(answer["error"])
        assert "error" not in answer, answer["error"]
        return answer.get("value")

    def shows(self, selector, text):
        self("await page.locator(a[0], {hasText: a[1]}).first().waitFor()", selector, text)

    def picture(self, name):
        """Saves a screenshot, if PEERAGE_PICTURES names a folder for it."""
        if folder := os.environ.get("PEERAGE_PICTURES"):
            self("await page.screenshot({path: a[0]})", Path(folder) / f"{name}.png")

    def close(self):
        self.process.communicate()
