// Runs each line of standard input as a function body with `page`, and answers with a line of JSON.
import { createInterface } from "node:readline";

import { openBrowser, serveCheckout } from "./browser.js";

const AsyncFunction = (async () => {}).constructor;
const [site, browser] = await Promise.all([serveCheckout(), openBrowser()]);
const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
page.setDefaultTimeout(1000 * (process.env.PEERAGE_TEST_SECONDS ?? 90));
for await (const line of createInterface({ input: process.stdin })) {
  const [body, a] = JSON.parse(line);
  const result = new AsyncFunction("page", "site", "a", body)(page, site.url, a);
  console.log(
    JSON.stringify(
      await result.then(
        (value) => ({ value }),
        (error) => ({ error: String(error) }),
      ),
    ),
  );
}
await browser.close();
site.close();
