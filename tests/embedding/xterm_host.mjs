// Puts examples/agent.sh on `peerage/xterm`, plays the scene that the argument names, and prints what it saw.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";

import xterm from "@xterm/headless";
import { spawn } from "node-pty";
import { Driver, MemoryStore, OPERATOR, Peerage, agent } from "peerage";
import { XtermTerminals } from "peerage/xterm";

const example = (name) => fileURLToPath(new URL(`../../examples/${name}`, import.meta.url));
const peerage = await Peerage.create();
peerage.load("team", '{"version": 1, "goal": "shop", "agents": ["api", "docs"]}');
const kind = peerage.addProfile(readFileSync(example("agent.toml")));
const terminals = new XtermTerminals();
const driver = await Driver.open(peerage, new MemoryStore(), terminals);

const next = (event, isIt, options) =>
  new Promise((resolve) => {
    const stop = driver.on(event, (it) => isIt(it) && (stop(), resolve(it)), options);
  });
const becomes = (liveness) => next("presence", (it) => it.presence?.liveness === liveness);

async function start(program = example("agent.sh"), ...words) {
  const terminal = new xterm.Terminal({ allowProposedApi: true });
  const pty = spawn(program, words, { cols: terminal.cols, rows: terminal.rows });
  const place = { agent: { goal: "shop", agent: "docs" }, kind, terminal, pty };
  return { terminal, pty, binding: await terminals.bind(driver, place) };
}

const scenes = {
  async listeners() {
    const seen = { presence: [], receipt: [], errors: [], stranger: [], stopped: [] };
    const fail = () => JSON.parse("");
    driver.on("presence", (it) => seen.presence.push(it.presence?.liveness ?? "ended"));
    driver.on("receipt", (it) => seen.receipt.push(it.state));
    driver.on("receipt", fail, { onError: (error) => seen.errors.push(error.name) });
    driver.on("receipt", (it) => seen.stranger.push(it), { caller: agent("shop", "api") });
    driver.on("receipt", (it) => seen.stopped.push(it))();
    const caller = { identity: { tag: "unproven", val: "it cannot be traced" } };
    const refusal = await new Promise((onError) => driver.on("receipt", fail, { caller, onError }));

    await driver.send(OPERATOR, "docs", "hello");
    const taken = next("receipt", (it) => it.state === "active");
    const { pty } = await start();
    await taken;
    await next("presence", (it) => (it.presence ? pty.kill() : true));
    await new Promise(setImmediate);
    return { ...seen, refusal: refusal.payload.code };
  },

  async exit() {
    const { pty } = await start("sh", "-c", "exec sleep 600");
    pty.kill("SIGTERM");
    await new Promise((resolve) => pty.onExit(resolve));
    await new Promise(setImmediate);
    return (await driver.call(OPERATOR, "events", undefined, undefined, 0n)).events.at(-1).exit;
  },

  async shell() {
    const { terminal } = await start("env", "PS1=> ", "bash", "--norc", "-i");
    const isPrompt = () => terminal.buffer.active.getLine(0).translateToString(true) === "> ";
    while (!isPrompt()) await new Promise((resolve) => terminal.onWriteParsed(resolve));
    await driver.send(OPERATOR, "docs", "hello");
    return (await next("receipt", (it) => it.reason && it.reason !== "stale_reading")).reason;
  },

  async keys() {
    const { terminal, binding } = await start();
    await becomes("idle");
    const look = async () => (await terminals.look(binding)).val;
    // The terminal answers this by itself.
    terminal.write("\x1b[6n\x1b[c");
    const before = await look();
    terminal.input("\x1b[A");
    const order = { binding, text: "hello", stamp: before.stamp, steer: false, withinMs: 5000 };
    const { tag } = await terminals.paste(order);
    return [typeof before.lastKeyMsAgo, tag, typeof (await look()).lastKeyMsAgo];
  },
};

console.log(JSON.stringify(await scenes[process.argv[2]]()));
process.exit();
