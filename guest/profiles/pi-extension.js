// peerage's extension for pi: its tools, lifecycle hooks, and an input channel that needs no typing.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const PEERAGE = "@PEERAGE@";
const ACTIVE = Symbol.for("peerage.active");

/** @param {string} event */
function start(event) {
  const child = spawn(PEERAGE, ["hook", event], { stdio: ["pipe", "pipe", "ignore"] });
  child.on("error", () => {});
  child.stdin.on("error", () => {});
  return child;
}

export default function peerage(pi) {
  // `peerage setup` and `peerage run` may both have loaded this.
  if (globalThis[ACTIVE]) return;
  globalThis[ACTIVE] = true;
  pi.registerMcpServer?.("peerage", {
    command: PEERAGE,
    args: ["mcp", "--agents-only"],
    exposure: "direct",
  });

  const report = (event, prompt) => void start(event).stdin.end(JSON.stringify({ prompt }));
  pi.on("before_agent_start", (event) => report("turn_started", event.prompt));
  pi.on("ui_prompt_start", () => report("gate_opened"));
  pi.on("ui_prompt_end", () => report("gate_closed"));
  pi.on("agent_end", () => report("turn_ended"));

  let channel;
  pi.on("session_start", () => {
    const { stdin, stdout } = (channel ??= start("channel"));
    if (stdout.listenerCount("data")) return;
    createInterface({ input: stdout }).on("line", (line) => {
      const { text, steer, expires_at_ms } = JSON.parse(line);
      const inTime = Date.now() <= expires_at_ms;
      if (inTime) pi.sendUserMessage(text, { deliverAs: steer ? "steer" : "followUp" });
      stdin.write(`${inTime}\n`);
    });
  });
  pi.on("session_shutdown", () => {
    globalThis[ACTIVE] = false;
    channel?.kill();
    channel = undefined;
  });
}
