// One provider looks wrongly in some way, beside one that is right. Prints what became of each.
import { Driver, MemoryStore, OPERATOR, Peerage } from "../../host/js/dist/index.js";

const prose = { callerProof: "", identifiers: "", states: "", survives: "", sequence: "" };
const offers = { writes: true, maxLines: 0, pinnedWaits: false };
const declared = { ...prose, ...offers, sources: [], deliveryErrors: [], details: [] };
const cursor = { column: 2, row: 0, visible: true };
const screen = { columns: 80, rows: 24, ansi: "> ", cursor, title: "" };
const rest = { obstacles: [], channelOpen: false, stamp: "", details: [] };
const seen = (pid, changes) => ({
  tag: "seen",
  val: { screen, process: { pid, started: 0n }, ...rest, ...changes },
});

async function open(look) {
  const peerage = await Peerage.create();
  peerage.load("team", '{"version": 1, "goal": "shop", "agents": ["right", "wrong"]}');
  const kind = peerage.addProfile("version = 1\nkind = 'test'\ninput.prompt = '> '");
  const driver = await Driver.open(peerage, new MemoryStore(), {
    declarations: ["right", "wrong"].map((name) => ({ name, ...declared })),
    look: ({ provider }) => (provider === "right" ? seen(1) : look()),
  });
  for (const [index, name] of ["right", "wrong"].entries()) {
    const place = { provider: name, location: "", sessionRef: "", folder: "" };
    const process = { pid: index + 1, started: 0n };
    const agent = { goal: "shop", agent: name };
    await driver.call(OPERATOR, "bind", { agent, kind, process, ...place });
  }
  return driver;
}

async function states(driver) {
  const explain = (name) => driver.call(OPERATOR, "explain", name);
  const [wrong, right] = [await explain("wrong"), await explain("right")];
  driver.close();
  return [right, wrong];
}

const looks = {
  "lastKeyMsAgo must be a whole number": () => seen(2, { lastKeyMsAgo: 5000.5 }),
  "screen.title is missing": () => seen(2, { screen: { ...screen, title: undefined } }),
  "screen.columns must be a whole number that fits u16": () =>
    seen(2, { screen: { ...screen, columns: 65_616 } }),
  "cursor.row must be a whole number": () =>
    seen(2, { screen: { ...screen, cursor: { ...cursor, row: NaN } } }),
  "obstacles[0] must be a string": () => seen(2, { obstacles: [false] }),
  "obstacles must be an array": () => seen(2, { obstacles: "stopped" }),
  "providerState must be one of working": () => seen(2, { providerState: "busy" }),
  "look().tag is missing": () => ({ seen: seen(2).val }),
  "look() gave the outcome of another action": () => ({ tag: "done" }),
  "the socket is closed": () => Promise.reject(new Error("the socket is closed")),
  "an object with no text": () => Promise.reject(Object.create(null)),
  "it has not answered yet": () => new Promise(() => {}),
};
const results = Object.entries(looks).map(async ([it, look]) => [
  it,
  await states(await open(look)),
]);

const driver = await open(() => seen(2));
const call = await driver.call(OPERATOR, "wait", "right", [], 0.5).catch(String);
const printed = {
  looks: Object.fromEntries(await Promise.all(results)),
  call,
  after: await states(driver),
};
console.log(JSON.stringify(printed, (_, it) => (typeof it === "bigint" ? Number(it) : it)));
