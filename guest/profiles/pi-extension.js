// peerage's extension for pi: its tools, reports of its turns, and an input channel that needs no typing.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";

const PEERAGE = "@PEERAGE@";
const ACTIVE = Symbol.for("peerage.active");

/** @param {string | {type: string, text?: string}[]} content */
function textOf(content) {
  if (typeof content === "string") return content;
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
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

  let link, conversation, turn, reply;
  const say = (line) => void link?.stdin.write(`${JSON.stringify(line)}\n`);
  const report = (report, more) => say({ report, conversation, turn, ...more });

  function endTurn(aborted) {
    const text = reply && textOf(reply.content);
    if (aborted || reply?.stopReason === "aborted") report("interrupted", { text });
    else if (reply?.stopReason === "error") report("failed", { text: reply.errorMessage });
    else report("finished", { text });
    turn = reply = undefined;
  }

  function take({ text, steer, expires_at_ms }, context) {
    if (Date.now() > expires_at_ms) return "pi was too busy to take it in time";
    // It would drop a prompt now, and tell no extension.
    if (!turn && !context.isIdle()) return "pi is compacting its conversation";
    pi.sendUserMessage(text, { deliverAs: steer ? "steer" : "followUp" });
  }

  pi.on("session_start", (_event, context) => {
    // A pi with no terminal is some other agent's subagent, or takes no messages.
    if (!context.hasUI || context.mode === "rpc") return;
    conversation = context.sessionManager.getSessionId();
    if (!link) {
      link = spawn(PEERAGE, ["hook", "link"], { stdio: ["pipe", "pipe", "ignore"] });
      for (const emitter of [link, link.stdin]) emitter.on("error", () => {});
      createInterface({ input: link.stdout }).on("line", (line) => {
        const offer = JSON.parse(line);
        const reason = link ? take(offer, context) : "pi has left that conversation";
        say({ id: offer.id, outcome: reason ? "unavailable" : "taken", reason });
      });
    }
    report("conversation_opened");
    say({ channel: true });
  });
  pi.on("session_shutdown", () => {
    globalThis[ACTIVE] = false;
    if (turn) endTurn(true);
    link?.stdin.end();
    link = undefined;
  });

  // Another extension may yet keep the input for itself.
  pi.on("input", ({ text }) => void (turn || report("prompt_offered", { prompt: text })));
  pi.on("message_start", ({ message }) => {
    const prompt = message.role === "user" ? textOf(message.content) : undefined;
    // A follow-up begins with no pause after the reply that ends the turn before it.
    if (prompt !== undefined && reply?.stopReason === "stop") endTurn(false);
    if (prompt === undefined && (turn || message.role !== "assistant")) return;
    turn ??= randomUUID();
    report("turn_started", { prompt });
  });
  pi.on("message_end", ({ message }) => {
    if (turn && message.role === "assistant") reply = message;
  });
  pi.on("tool_execution_end", () => report("progress"));
  pi.on("ui_prompt_start", ({ title }) => report("dialog_opened", { text: title }));
  pi.on("ui_prompt_end", () => report("dialog_closed"));
  pi.on("agent_settled", ({ aborted }) => void (turn && endTurn(aborted)));
}
