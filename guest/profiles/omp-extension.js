// peerage's extension for oh-my-pi: reports of its turns, and an input channel that needs no typing.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";

const PEERAGE = "@PEERAGE@";
const OWNER = Symbol.for("peerage.owner");

/** @param {string | {type: string, text?: string}[]} content */
const textOf = (content = "") =>
  typeof content === "string"
    ? content
    : content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");

export default function peerage(omp) {
  let link, conversation, turn;
  const say = (line) => void link?.stdin.write(`${JSON.stringify(line)}\n`);
  const report = (report, more) => say({ report, conversation, turn, ...more });

  function open(_event, context) {
    conversation = context.sessionManager.getSessionId();
    report("conversation_opened");
  }

  function take(line) {
    const { id, text, steer, expires_at_ms } = JSON.parse(line);
    if (Date.now() > expires_at_ms) {
      return say({ id, outcome: "unavailable", reason: "it was too busy to take it in time" });
    }
    // A prompt that is queued for an idle session starts no turn.
    omp.sendUserMessage(text, turn ? { deliverAs: steer ? "steer" : "followUp" } : {});
    say({ id, outcome: "taken" });
  }

  omp.on("session_start", (event, context) => {
    // Subagents load this too, and `peerage setup` and `peerage run` may both have named it.
    if (!context.hasUI || context.mode === "rpc" || globalThis[OWNER]) return;
    globalThis[OWNER] = true;
    link = spawn(PEERAGE, ["hook", "link"], { stdio: ["pipe", "pipe", "ignore"] });
    for (const emitter of [link, link.stdin]) emitter.on("error", () => {});
    createInterface({ input: link.stdout }).on("line", take);
    open(event, context);
    say({ channel: true });
  });
  omp.on("session_switch", open);
  omp.on("session_branch", open);
  omp.on("session_shutdown", () => {
    if (!link) return;
    link.stdin.end();
    link = globalThis[OWNER] = undefined;
  });

  omp.on("message_start", ({ message }) => {
    if (message.role !== "user") return;
    turn ??= randomUUID();
    report("turn_started", { prompt: textOf(message.content) });
  });
  omp.on("tool_execution_end", () => report("progress"));
  omp.on("tool_approval_requested", ({ toolName }) => report("dialog_opened", { text: toolName }));
  omp.on("tool_approval_resolved", () => report("dialog_closed"));
  omp.on("agent_end", ({ messages, willContinue }) => {
    if (!turn || willContinue) return;
    const { content, stopReason, errorMessage } =
      messages.findLast((message) => message.role === "assistant") ?? {};
    if (stopReason === "error") report("failed", { text: errorMessage });
    else report(stopReason === "aborted" ? "interrupted" : "finished", { text: textOf(content) });
    turn = undefined;
  });
}
