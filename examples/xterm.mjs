// Runs an agent on xterm.js and node-pty, with no daemon, and asks it one thing.
// The arguments are the question and the agent's command; by default it is agent.sh.
import { readFileSync } from "node:fs";
import { join } from "node:path";

import xterm from "@xterm/headless";
import { spawn } from "node-pty";
import { Driver, MemoryStore, OPERATOR, Peerage } from "peerage";
import { XtermTerminals } from "peerage/xterm";

const [question = "Is the manual up to date?", ...command] = process.argv.slice(2);
const [program = join(import.meta.dirname, "agent.sh"), ...words] = command;

const peerage = await Peerage.create();
peerage.load("team", '{"version": 1, "goal": "shop", "agents": ["docs"]}');
const kind =
  peerage.profiles.guessKind(command) ??
  peerage.addProfile(readFileSync(join(import.meta.dirname, "agent.toml")));

const terminals = new XtermTerminals();
const driver = await Driver.open(peerage, new MemoryStore(), terminals);
driver.on("presence", (it) => console.log(it.agent.agent, it.presence?.liveness ?? "has ended"));
driver.on("receipt", (it) => console.log(it.messageId, it.state, it.reason ?? ""));

const size = { cols: 100, rows: 30 };
const terminal = new xterm.Terminal({ ...size, allowProposedApi: true });
const pty = spawn(program, words, { ...size, name: "xterm-256color" });
await terminals.bind(driver, { agent: { goal: "shop", agent: "docs" }, kind, terminal, pty });

const request = await driver.ask(OPERATOR, "docs", question, {
  mode: "follow-up",
  timeoutMs: 60_000,
});
const seen = await driver.call(OPERATOR, "observe", "docs", { source: "visible" });
console.log(`${seen.excerpt?.text}\nending: ${request.ending}`);
driver.close();
pty.kill();
