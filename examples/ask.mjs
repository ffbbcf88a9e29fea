// Runs an agent on xterm.js and node-pty, with peerage's tools and no daemon, and asks it one thing.
// The arguments are the question and the agent's command; by default it is agent.sh.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

import xterm from "@xterm/headless";
import { spawn } from "node-pty";
import { OPERATOR, Peerage } from "peerage";
import { FileStore, Gateway } from "peerage/node";
import { XtermTerminals } from "peerage/xterm";

const [question = "Is the manual up to date?", ...command] = process.argv.slice(2);
if (command.length === 0) command.push(join(import.meta.dirname, "agent.sh"));
const agent = { goal: "shop", agent: "docs" };
const folder = join(homedir(), ".local/state/peerage-ask");

const peerage = await Peerage.create();
peerage.load("team", '{"version": 1, "goal": "shop", "agents": ["docs"]}');
const kind =
  peerage.profiles.guessKind(command) ??
  peerage.addProfile(readFileSync(join(import.meta.dirname, "agent.toml")));

const terminals = new XtermTerminals();
const gateway = await Gateway.open(peerage, new FileStore(folder), terminals, { folder });
const { driver } = gateway;
driver.on("presence", (it) => console.log(it.agent.agent, it.presence?.liveness ?? "has ended"));
driver.on("receipt", (it) => console.log(it.messageId, it.state, it.reason ?? ""));

const launch = await gateway.launch(agent, command, { kind });
launch.warnings.forEach((warning) => console.warn(warning));
const size = { cols: 100, rows: 30 };
const terminal = new xterm.Terminal({ ...size, allowProposedApi: true });
const [program, ...words] = launch.command;
const env = { ...process.env, ...launch.environment };
const pty = spawn(program, words, { ...size, env, name: "xterm-256color" });
await terminals.bind(driver, { agent, kind, terminal, pty });

const request = await driver.ask(OPERATOR, "docs", question, {
  mode: "follow-up",
  timeoutMs: 60_000,
});
const seen = await driver.call(OPERATOR, "observe", "docs", { source: "visible" });
console.log(`${seen.excerpt?.text}\nanswer: ${request.answer}\nending: ${request.ending}`);
await gateway.close();
pty.kill();
