// peerage's plugin for OpenCode. In its server this reports turns. Under a name that ends in
// `-tui.js` it runs in its terminal, which alone knows what is on the screen, and takes messages.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const PEERAGE = "@PEERAGE@";
const REPORTER = Symbol.for("peerage.reporter");

function startLink() {
  const link = spawn(PEERAGE, ["hook", "link"], { stdio: ["pipe", "pipe", "ignore"] });
  for (const emitter of [link, link.stdin]) emitter.on("error", () => {});
  link.unref();
  return { link, say: (line) => void link.stdin.write(`${JSON.stringify(line)}\n`) };
}

/** The turns of one session that is no subagent's. */
class Turns {
  /** Prompts that came during a turn, by their ids. */
  queued = new Map();

  constructor(say, conversation) {
    this.report = (report, more) => say({ report, conversation, turn: this.turn, ...more });
  }

  prompted(id, prompt) {
    this.queued.set(id, prompt);
    if (!this.turn) this.takeQueued();
  }

  takeQueued() {
    for (const [id, prompt] of this.queued) {
      this.turn ??= id;
      this.report("turn_started", { prompt });
    }
    this.queued.clear();
  }

  replied({ id, parentID, finish, summary, time }) {
    if (id === this.reply?.id) this.reply.finish = finish;
    if (id === this.reply?.id || summary || time.completed) return;
    if (this.queued.has(parentID)) {
      // It goes from one turn to the next with no pause.
      if (this.reply?.finish === "stop") this.end();
      this.takeQueued();
    } else if (this.reply) this.report("progress");
    if (this.turn) [this.reply, this.error] = [{ id, parts: new Map() }, undefined];
  }

  wrote({ id, messageID, type, text }) {
    if (type === "text" && messageID === this.reply?.id) this.reply.parts.set(id, text);
  }

  end() {
    if (!this.turn) return;
    const { reply, error } = this;
    const text = [...(reply?.parts.values() ?? [])].join("\n");
    // After a dialog that was refused, it stops in the middle of its tool calls.
    const hasFinished = !error && reply?.finish && reply.finish !== "tool-calls";
    if (error) this.takeQueued();
    if (error && error.name !== "MessageAbortedError") {
      this.report("failed", { text: error.data?.message ?? error.name });
    } else this.report(hasFinished ? "finished" : "interrupted", { text });
    this.turn = this.reply = this.error = undefined;
  }
}

let reporter;

async function server({ client }) {
  // `peerage setup` and `peerage run` may both have loaded this.
  if ((globalThis[REPORTER] ??= import.meta.url) !== import.meta.url) return {};
  if (!reporter) (reporter = startLink()).say({ report: "conversation_opened" });
  const { say } = reporter;
  const sessions = new Map();
  let main;

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
      if (typed.length === 0) return;
      if (!sessions.has(sessionID)) {
        const session = await client.session.get({ path: { id: sessionID } }).catch(() => ({}));
        if (session.data?.parentID) return;
        sessions.set(sessionID, new Turns(say, sessionID));
      }
      if (sessionID !== main && !sessions.get(main)?.turn) {
        say({ report: "conversation_opened", conversation: (main = sessionID) });
      }
      sessions.get(sessionID).prompted(message.id, typed.map((part) => part.text).join("\n"));
    },
    event: async ({ event: { type, properties } }) => {
      const { info, part, error, permission, patterns, questions } = properties;
      const turns = sessions.get((part ?? info)?.sessionID ?? properties.sessionID);
      if (type === "permission.asked") {
        say({ report: "dialog_opened", text: `${permission}: ${patterns?.join(", ")}` });
      } else if (type === "question.asked") {
        say({ report: "dialog_opened", text: questions?.map((it) => it.question).join("\n") });
      } else if (/^(permission|question)\.(replied|rejected)$/.test(type)) {
        say({ report: "dialog_closed" });
      } else if (type === "message.updated" && info.role === "assistant") turns?.replied(info);
      else if (type === "message.part.updated") turns?.wrote(part);
      else if (type === "session.error" && turns?.turn) turns.error = error;
      else if (type === "session.idle") turns?.end();
    },
  };
}

/** Gives a prompt to the session on the screen, as the agent and model that the person has chosen. */
async function take(api, chosen, { text, expires_at_ms }) {
  const unavailable = (reason) => ({ outcome: "unavailable", reason });
  const [agent, model] = [chosen.agent.current()?.name, chosen.model.current()];
  const variant = chosen.model.variant?.current();
  const { name: route, params } = api.route.current;
  if (!agent || !model) return unavailable("OpenCode has no model yet");
  let sessionID = route === "session" ? params.sessionID : undefined;
  while (api.state.session.get(sessionID)?.parentID) {
    sessionID = api.state.session.get(sessionID).parentID;
  }
  if (route === "home" && Date.now() <= expires_at_ms) {
    const first = { agent, model: { providerID: model.providerID, id: model.modelID, variant } };
    sessionID = (await api.client.session.create(first).catch(() => ({}))).data?.id;
    if (sessionID) api.route.navigate("session", { sessionID });
  } else if (Date.now() > expires_at_ms) sessionID = undefined;
  if (!sessionID) return unavailable("OpenCode showed no session in time");
  const parts = [{ type: "text", text }];
  const { error } = await api.client.session.promptAsync({
    sessionID,
    agent,
    model,
    variant,
    parts,
  });
  return error ? { outcome: "uncertain", reason: JSON.stringify(error) } : { outcome: "taken" };
}

async function tui(api) {
  const { getOwner } = await import("solid-js");
  const { link, say } = startLink();
  let chosen;
  // No interface gives the person's choice, and the default agent may be allowed more than theirs.
  // So the channel opens only if the choice is found among the terminal's own state.
  const findChoice = () => {
    const context = getOwner()?.context ?? {};
    const states = Object.getOwnPropertySymbols(context).map((key) => context[key]);
    chosen = states.find((state) => state?.agent?.current && state.model?.current) ?? chosen;
    say({ channel: Boolean(chosen) });
    return null;
  };
  api.slots.register({ slots: { app: findChoice } });
  api.lifecycle.onDispose(() => link.stdin.end());
  createInterface({ input: link.stdout }).on("line", async (line) => {
    const offer = JSON.parse(line);
    const failed = (error) => ({ outcome: "uncertain", reason: String(error) });
    say({ id: offer.id, ...(await take(api, chosen, offer).catch(failed)) });
  });
}

export default /-tui\.js(\?|$)/.test(import.meta.url)
  ? { id: "peerage", tui }
  : { id: "peerage", server };
