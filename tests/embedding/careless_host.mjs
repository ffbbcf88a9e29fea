// Terminals and stores that act, and then do not say that they did. Prints what became of a message.
import { Driver, MemoryStore, OPERATOR, Peerage } from "../../host/js/dist/index.js";

const process = { pid: 1, started: 0n };
const prose = { callerProof: "", identifiers: "", states: "", survives: "", sequence: "" };
const lists = { sources: [], deliveryErrors: [], details: [] };
const declaration = { name: "test", writes: true, maxLines: 0, pinnedWaits: false };
const cursor = { column: 2, row: 0, visible: true };
const screen = { columns: 80, rows: 24, ansi: "> ", cursor, title: "" };
const view = { screen, process, obstacles: [], channelOpen: false, stamp: "", details: [] };

async function deliver(afterPaste, store = new MemoryStore()) {
  const peerage = await Peerage.create();
  peerage.load("team", '{"version": 1, "goal": "shop", "agents": ["api"]}');
  const kind = peerage.addProfile("version = 1\nkind = 'test'\ninput.prompt = '> '");
  const terminals = {
    declarations: [{ ...declaration, ...prose, ...lists }],
    pastes: 0,
    look: () => ({ tag: "seen", val: view }),
    paste() {
      this.pastes += 1;
      return afterPaste();
    },
    enter: () => ({ tag: "done" }),
  };
  const driver = await Driver.open(peerage, store, terminals);
  const place = { provider: "test", process, location: "", sessionRef: "", folder: "" };
  await driver.call(OPERATOR, "bind", { agent: { goal: "shop", agent: "api" }, kind, ...place });
  const sent = await driver.send(OPERATOR, "api", "hello");
  const { state } = await driver.settle(OPERATOR, sent.messageId, 60_000);
  driver.close();
  return [state, terminals.pastes];
}

class Unsure extends MemoryStore {
  commit(changes) {
    super.commit(changes);
    throw new Error("the connection was lost");
  }
}

const cases = {
  nothing: deliver(() => {}),
  "a promise of nothing": deliver(async () => {}),
  null: deliver(() => null),
  true: deliver(() => true),
  "a word": deliver(() => "failed"),
  "a failure with no cause": deliver(() => ({ tag: "failed" })),
  "another action's outcome": deliver(() => ({ tag: "entries", val: [] })),
  "an error": deliver(() => JSON.parse("")),
  "no end": deliver(() => new Promise(() => {})),
  "a store that throws": deliver(() => {}, new Unsure()),
  "a true failure": deliver(() => ({ tag: "failed", val: "closed" })),
};
const results = Object.entries(cases).map(async ([name, result]) => [name, await result]);
console.log(JSON.stringify(Object.fromEntries(await Promise.all(results))));
