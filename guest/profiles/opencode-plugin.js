// peerage's plugin for OpenCode: lifecycle hooks.
import { spawn } from "node:child_process";

const PEERAGE = "@PEERAGE@";
const EVENTS = new Map([
  ["permission.asked", "gate_opened"],
  ["permission.replied", "gate_closed"],
  ["session.idle", "turn_ended"],
]);

/** @param {string} event @param {string} [prompt] */
function report(event, prompt) {
  const child = spawn(PEERAGE, ["hook", event], { stdio: ["pipe", "ignore", "ignore"] });
  child.on("error", () => {});
  child.stdin.on("error", () => {}).end(JSON.stringify({ prompt }));
}

export const Peerage = async () => ({
  event: async ({ event }) => {
    if (EVENTS.has(event.type)) report(EVENTS.get(event.type));
  },
  "chat.message": async (_input, { parts }) => {
    report("turn_started", parts.map((part) => part.text ?? "").join("\n"));
  },
});
