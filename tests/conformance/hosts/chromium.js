import { openBrowser, serveCheckout } from "../../support/browser.js";
import { serve } from "./lines.js";

const [site, browser] = await Promise.all([serveCheckout(), openBrowser()]);
const page = await browser.newPage();
await page.goto(`${site.url}/tests/conformance/hosts/protocol.js`);
await serve((lines) =>
  page.evaluate(
    async (lines) => Array.fromAsync(lines, (await import(location.href)).answer),
    lines,
  ),
);
await browser.close();
site.close();
