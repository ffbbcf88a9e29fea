// A host with a channel, which makes calls of 2.0.0. Prints what came of them.
import { Driver, MemoryStore, OPERATOR, Peerage, agent } from "../../host/js/dist/index.js";

const process = { pid: 1, started: 0n };
const prose = { callerProof: "", identifiers: "", states: "", survives: "", sequence: "" };
const lists = { sources: [], deliveryErrors: [], details: [] };
const declaration = { name: "test", writes: true, maxLines: 0, pinnedWaits: false };
const screen = {
  columns: 80,
  rows: 24,
  ansi: "> ",
  cursor: { column: 2, row: 0, visible: true },
  title: "",
};
const view = { screen, process, obstacles: [], channelOpen: true, stamp: "", details: [] };

async function open(handOver) {
  const peerage = await Peerage.create();
  const { emptyRegistry, addAgents } = peerage.additions;
  peerage.load("team", addAgents(emptyRegistry("shop"), ["API"]).text);
  const kind = peerage.addProfile("version = 1\nkind = 'test'\ninput.prompt = '> '");
  const type = () => globalThis.process.exit(1);
  const driver = await Driver.open(peerage, new MemoryStore(), {
    declarations: [{ ...declaration, ...prose, ...lists }],
    look: () => ({ tag: "seen", val: view }),
    paste: type,
    enter: type,
    handOver,
  });
  const place = { provider: "test", process, location: "", sessionRef: "", folder: "" };
  await driver.call(OPERATOR, "bind", { agent: { goal: "shop", agent: "api" }, kind, ...place });
  return driver;
}

async function collected() {
  let take;
  const prompt = new Promise((resolve) => (take = resolve));
  const driver = await open((order) => {
    take(order.text);
    return { tag: "taken" };
  });
  const asked = await driver.call(
    OPERATOR,
    "ask",
    "api",
    { body: "hi", again: false },
    "auto",
    false,
  );
  await driver.call(agent("shop", "api"), "report", {
    event: { tag: "turn-started", val: await prompt },
  });
  await driver.settle(OPERATOR, asked.messageId, 60_000);
  driver.notify("exited", process, { tag: "code", val: -3 });
  const { requests } = await driver.call(OPERATOR, "collect", [asked.messageId], false, 60_000n);
  driver.close();
  return [requests[0].ending, requests[0].exit];
}

async function careless() {
  let count = 0;
  const driver = await open(() => void (count += 1));
  const sent = await driver.send(OPERATOR, "api", "hello");
  const { state } = await driver.settle(OPERATOR, sent.messageId, 60_000);
  driver.close();
  return [state, count];
}

async function asked() {
  const driver = await open(({ text }) => {
    const ended = { ending: "finished", text: "Done.", prompt: text };
    const report = { event: { tag: "turn-ended", val: ended } };
    setTimeout(() => driver.call(agent("shop", "api"), "report", report));
    return { tag: "taken" };
  });
  const { ending, answer, receipt } = await driver.ask(OPERATOR, "api", "hi");
  const { end } = await driver.collect(OPERATOR, [receipt.messageId], { timeoutMs: 0 });
  driver.close();
  return [ending, answer, end];
}

console.log(
  JSON.stringify({
    asked: await asked(),
    collected: await collected(),
    careless: await careless(),
  }),
);
