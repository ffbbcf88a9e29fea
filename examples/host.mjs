// Starts an agent in a private tmux and delivers one message to it, with no daemon.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { Driver, MemoryStore, OPERATOR, Peerage, agent } from "peerage";

// The agent starts with its session.
const PROCESS = "#{pane_pid} #{session_created}";
const FACTS = `${PROCESS} #{pane_dead} #{pane_in_mode} #{pane_width} #{pane_height} #{cursor_x} #{cursor_y}`;
const folder = mkdtempSync(join(tmpdir(), "peerage-"));

/** @type {(args: string[], input?: string) => string} */
const tmux = (args, input) =>
  execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", join(folder, "socket"), ...args], {
    input,
    encoding: "utf8",
  });

/** @returns {import("peerage").Outcome} */
function look() {
  const stamp = tmux(["display", "-p", FACTS, ";", "capture-pane", "-pe"]);
  const [facts, ...lines] = stamp.split("\n");
  const [pid, started, isDead, inMode, columns, rows, column, row] = facts.split(" ").map(Number);
  if (isDead) return { tag: "gone" };
  const cursor = { column, row, visible: true };
  const screen = { columns, rows, ansi: lines.join("\n"), cursor, title: "" };
  const process = { pid, started: BigInt(started) };
  const obstacles = inMode ? ["copy_mode"] : [];
  return {
    tag: "seen",
    val: { screen, process, obstacles, channelOpen: false, stamp, details: [] },
  };
}

/** @type {(order: import("peerage").WriteOrder, text: string, flags: string) => import("peerage").Outcome} */
function write(order, text, flags) {
  const now = look();
  if (now.tag !== "seen") return now;
  if (now.val.stamp !== order.stamp) return { tag: "stale" };
  tmux(["load-buffer", "-", ";", "paste-buffer", flags], text);
  return { tag: "done" };
}

const prose = "see tmux(1)";
/** @type {import("peerage").Terminals} */
const terminals = {
  declarations: [
    {
      name: "example",
      writes: true,
      sources: [],
      maxLines: 0,
      pinnedWaits: false,
      callerProof: prose,
      identifiers: prose,
      states: prose,
      survives: prose,
      sequence: prose,
      deliveryErrors: ["gone", "stale"],
      details: [],
    },
  ],
  look,
  paste: (order) => write(order, order.text, "-dpr"),
  enter: (order) => write(order, "\n", "-d"),
};

const script = join(import.meta.dirname, "agent.sh");
const keepPane = ["set", "-g", "remain-on-exit", "on", ";"];
const [pid, started] = tmux([...keepPane, "new-session", `-dPF${PROCESS}`, "-x100", "sh", script])
  .split(" ")
  .map(Number);
try {
  const peerage = await Peerage.create();
  peerage.load("team", '{"version": 1, "goal": "shop", "agents": ["api", "docs"]}');
  console.log(JSON.parse(peerage.directory(OPERATOR)).rows.map((row) => row.agent_id));
  const kind = peerage.addProfile(readFileSync(join(import.meta.dirname, "agent.toml")));
  const driver = await Driver.open(peerage, new MemoryStore(), terminals);
  const place = {
    provider: "example",
    process: { pid, started: BigInt(started) },
    location: "",
    sessionRef: "",
    folder: "",
  };
  await driver.call(OPERATOR, "bind", { agent: { goal: "shop", agent: "docs" }, kind, ...place });

  const api = agent("shop", "api");
  const sent = await driver.send(api, "docs", "The endpoint has changed.");
  const receipt = await driver.settle(api, sent.messageId, 30_000);
  console.log(tmux(["capture-pane", "-p"]).trim());
  console.log(`${receipt.messageId}: ${receipt.state}`);
  driver.close();
} finally {
  tmux(["kill-server"]);
  rmSync(folder, { recursive: true });
}
