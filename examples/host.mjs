// Starts an agent in a private tmux and delivers one message to it, with no daemon.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

import { Driver, MemoryStore, OPERATOR, Peerage, agent } from "peerage";

const FACTS = "#{pane_pid} #{pane_width} #{pane_height} #{cursor_x} #{cursor_y} #{pane_in_mode}";
const folder = mkdtempSync(join(tmpdir(), "peerage-"));

/** @type {(args: string[], input?: string) => string} */
const tmux = (args, input) =>
  execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", join(folder, "socket"), ...args], {
    input,
    encoding: "utf8",
  });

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
      deliveryErrors: [],
      details: [],
    },
  ],
  look() {
    const [facts, ...lines] = tmux(["display", "-p", FACTS, ";", "capture-pane", "-pe"]).split(
      "\n",
    );
    const [pid, columns, rows, column, row, inMode] = facts.split(" ").map(Number);
    const screen = {
      columns,
      rows,
      ansi: lines.join("\n"),
      cursor: { column, row, visible: true },
      title: "",
    };
    const obstacles = inMode ? ["copy_mode"] : [];
    return {
      tag: "seen",
      val: {
        screen,
        process: { pid, started: 0n },
        obstacles,
        channelOpen: false,
        stamp: "",
        details: [],
      },
    };
  },
  paste({ text }) {
    tmux(["load-buffer", "-", ";", "paste-buffer", "-dpr"], text);
    return { tag: "done" };
  },
  enter() {
    tmux(["load-buffer", "-", ";", "paste-buffer", "-d"], "\n");
    return { tag: "done" };
  },
};

const pid = Number(
  tmux(["new-session", "-dPF#{pane_pid}", "-x100", "sh", join(import.meta.dirname, "agent.sh")]),
);
try {
  const peerage = await Peerage.create();
  peerage.load("team", '{"version": 1, "goal": "shop", "agents": ["api", "docs"]}');
  console.log(JSON.parse(peerage.directory(OPERATOR)).rows.map((row) => row.agent_id));
  const kind = peerage.addProfile(readFileSync(join(import.meta.dirname, "agent.toml")));
  const driver = await Driver.open(peerage, new MemoryStore(), terminals);
  const place = {
    provider: "example",
    process: { pid, started: 0n },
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
