// Two real agents on `peerage/xterm`. The operator asks the first, and how that ended is printed.
import xterm from "@xterm/headless";
import { spawn } from "node-pty";
import { MemoryStore, OPERATOR, Peerage } from "peerage";
import { Gateway } from "peerage/node";
import { XtermTerminals } from "peerage/xterm";

const { folder, agents, question } = JSON.parse(process.argv[2]);
const names = Object.keys(agents);
const peerage = await Peerage.create();
peerage.load("team", JSON.stringify({ version: 1, goal: "shop", agents: names }));
const terminals = new XtermTerminals();
const gateway = await Gateway.open(peerage, new MemoryStore(), terminals, { folder });
const { driver } = gateway;

const ptys = [];
for (const [name, { command, cwd, environment }] of Object.entries(agents)) {
  const agent = { goal: "shop", agent: name };
  const launch = await gateway.launch(agent, command, { folder: cwd, environment });
  launch.warnings.forEach((warning) => console.error(warning));
  const size = { cols: 120, rows: 40 };
  const terminal = new xterm.Terminal({ ...size, allowProposedApi: true });
  const env = { ...process.env, ...launch.environment };
  const [program, ...words] = launch.command;
  const pty = spawn(program, words, { ...size, cwd, env, name: "xterm-256color" });
  ptys.push(pty);
  await terminals.bind(driver, { agent, kind: launch.kind, terminal, pty });
}
await new Promise((resolve) => {
  const starting = new Set(names);
  driver.on("presence", ({ agent, presence }) => {
    if (presence?.liveness === "idle") starting.delete(agent.agent);
    if (starting.size === 0) resolve();
  });
  setTimeout(resolve, 120_000).unref();
});

const options = { mode: "follow-up", timeoutMs: 120_000 };
const { ending, answer } = await driver.ask(OPERATOR, names[0], question, options);
for (const name of names)
  console.error(
    (await driver.call(OPERATOR, "observe", name, { source: "visible" })).excerpt?.text,
  );
console.log(JSON.stringify({ ending, answer }));
await gateway.close();
ptys.forEach((pty) => pty.kill());
