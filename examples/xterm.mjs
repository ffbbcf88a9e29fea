// A terminal host on xterm.js and node-pty. It runs one agent in this terminal, with peerage's tools,
// and joins the daemon, so that the agent and those under `peerage run` reach one another.
import { homedir } from "node:os";
import { join } from "node:path";

import xterm from "@xterm/headless";
import { spawn } from "node-pty";
import { Peerage, problemOf } from "peerage";
import { FileStore, Gateway } from "peerage/node";
import { XtermTerminals } from "peerage/xterm";

const { stdin, stdout } = process;
const [address, ...command] = process.argv.slice(2);
if (command.length === 0 || !stdin.isTTY || !stdout.isTTY) {
  console.error("In a terminal, run: node xterm.mjs [GOAL/]NAME COMMAND…");
  process.exit(2);
}
const [name, givenGoal] = address.split("/").reverse();

let leave = async () => {};
process.once("uncaughtException", (error) => {
  console.error(problemOf(error)?.reason ?? error.message);
  leave().finally(() => process.exit(1));
});

// The store outlasts this process, so a host that is killed loses no message.
const folder = join(homedir(), ".local/state/peerage-xterm", name);
const peerage = await Peerage.create();
const terminals = new XtermTerminals();
const gateway = await Gateway.open(peerage, new FileStore(folder), terminals, { folder });
const { goal } = await gateway.join({ name: `xterm-${name}`, goal: givenGoal });
// What still waits for the agent goes back, for wherever it next starts.
leave = () => gateway.leave(goal).finally(() => gateway.close());
const agent = { goal, agent: name };
await gateway.register(agent);
gateway.ended(goal).then((cause) => stdin.isRaw && stdout.write(`\r\n${cause.reason}\r\n`));

const launch = await gateway.launch(agent, command);
const size = { cols: stdout.columns, rows: stdout.rows };
const terminal = new xterm.Terminal({ ...size, allowProposedApi: true });
// The person's terminal sees all output too and answers the agent's queries, so xterm.js must not.
const queries = [{ final: "c" }, { prefix: ">", final: "c" }, { final: "n" }];
queries.push({ prefix: "?", final: "n" }, { prefix: "?", intermediates: "$", final: "p" });
for (const query of queries) terminal.parser.registerCsiHandler(query, () => true);

// Both screens begin empty.
stdout.write("\x1b[H\x1b[2J");
const [program, ...words] = launch.command;
const pty = spawn(program, words, { ...size, env: { ...process.env, ...launch.environment } });
const exited = new Promise((resolve) => pty.onExit(resolve));
pty.onData((data) => stdout.write(data));
stdout.on("resize", () => terminal.resize(stdout.columns, stdout.rows));
// Keys go through xterm.js, so that one calls off a write that is about to be made.
stdin.setRawMode(true).setEncoding("utf8");
stdin.on("data", (keys) => terminal.input(keys));
await terminals.bind(gateway.driver, {
  agent,
  kind: launch.kind,
  folder: process.cwd(),
  terminal,
  pty,
});

const { exitCode, signal } = await exited;
stdin.setRawMode(false);
launch.warnings.forEach((warning) => console.warn(warning));
await leave();
process.exit(signal ? 128 + signal : exitCode);
