// Pretend agents under the real component. Each method is something that a real agent would do.
import { Driver, MemoryStore, OPERATOR, Peerage, agent } from "peerage";

import { PretendTerminals } from "./terminals.js";

/** @import { Caller, Mode, Receipt, TurnEvent } from "peerage" */

/** @typedef {{ from: string, to: string, body: string, mode: Mode, isAsk: boolean }} Message */

export const YOU = "operator";
export const STRANGER = "(a stranger)";

const REPLY = "Two fail: test_refund and test_cart.";
const LAST_WORDS = "I have looked. Shall I go on?";
const SIGKILL = 9;

export class Team {
  goal = "";
  /** @type {string[]} */
  names = [];
  pids = 0;

  /**
   * @param {Peerage} peerage
   * @param {string} kind
   * @param {PretendTerminals} terminals
   * @param {Driver} driver
   */
  constructor(peerage, kind, terminals, driver) {
    this.peerage = peerage;
    this.kind = kind;
    this.terminals = terminals;
    this.driver = driver;
  }

  /**
   * @param {string} profile
   * @param {string} registry
   * @returns {Promise<Team>}
   */
  static async open(profile, registry) {
    const peerage = await Peerage.create();
    const kind = peerage.addProfile(profile);
    const terminals = new PretendTerminals((name, text) => void team.beginTurn(name, text));
    const driver = await Driver.open(peerage, new MemoryStore(), terminals);
    const team = new Team(peerage, kind, terminals, driver);
    await team.load(registry);
    return team;
  }

  /**
   * @param {string} name
   * @returns {Caller}
   */
  caller(name) {
    if (name === STRANGER) return { identity: { tag: "unproven", val: "nobody knows who calls" } };
    return name === YOU ? { ...OPERATOR, goal: this.goal } : agent(this.goal, name);
  }

  /** @param {string} registry */
  async load(registry) {
    const [goal] = this.peerage.load("the page", registry);
    if (goal !== this.goal) for (const it of this.terminals.agents.values()) it.state = "crashed";
    const running = goal === this.goal ? this.names : [];
    this.goal = goal;
    /** @type {{ rows: { agent_id: string, registered: boolean }[] }} */
    const { rows } = JSON.parse(this.peerage.directory(this.caller(YOU)));
    this.names = rows.filter((row) => row.registered).map((row) => row.agent_id);
    await Promise.all(this.names.filter((it) => !running.includes(it)).map((it) => this.start(it)));
  }

  /**
   * @param {Message} message
   * @returns {Promise<Receipt>}
   */
  async post({ from, to, body, mode, isAsk }) {
    const caller = this.caller(from);
    if (!isAsk) return this.driver.send(caller, to, body, { mode });
    // An agent that does not stay for the ending gets it as a message, which shows on its terminal.
    return this.driver.call(caller, "ask", to, { body, again: false }, mode, false);
  }

  /** @param {string} name */
  async start(name) {
    const process = { pid: ++this.pids, started: BigInt(Date.now()) };
    const blank = { prompt: "", said: "", draft: "", pasted: "" };
    this.terminals.agents.set(name, { state: "idle", process, ...blank });
    const place = { provider: "page", location: name, sessionRef: name, process, folder: "" };
    const address = { goal: this.goal, agent: name };
    await this.driver.call(OPERATOR, "bind", { agent: address, kind: this.kind, ...place });
    await this.report(name, { tag: "conversation-opened" });
  }

  /**
   * @param {string} name
   * @param {string} [prompt]
   */
  async beginTurn(name, prompt = "Tidy up the old files.") {
    const terminal = this.terminals.of(name);
    Object.assign(terminal, { state: "working", prompt, said: "" });
    await this.report(name, { tag: "turn-started", val: prompt });
  }

  /**
   * The message that its turn began with, unless that needs no reply.
   * @param {string} name
   * @returns {string | undefined}
   */
  answerable(name) {
    return /reply (msg_\w+)[^\n]*$/.exec(this.terminals.of(name).prompt)?.[1];
  }

  /** @param {string} name */
  async reply(name) {
    const letter = { body: REPLY, again: false };
    await this.driver.call(this.caller(name), "replyTo", this.answerable(name) ?? "", letter);
    await this.endTurn(name, `Replied: ${REPLY}`);
  }

  /**
   * @param {string} name
   * @param {string} [text]
   */
  async endTurn(name, text = LAST_WORDS) {
    Object.assign(this.terminals.of(name), { state: "idle", said: text });
    await this.report(name, { tag: "turn-ended", val: { ending: "finished", text } });
  }

  /** @param {string} name */
  async openDialog(name) {
    if (this.terminals.of(name).state === "idle") await this.beginTurn(name);
    this.terminals.of(name).state = "blocked";
    await this.report(name, { tag: "dialog-opened", val: "Allow `rm -rf build`?" });
  }

  /** @param {string} name */
  async closeDialog(name) {
    this.terminals.of(name).state = "working";
    await this.report(name, { tag: "dialog-closed" });
  }

  /**
   * @param {string} name
   * @param {string} draft
   */
  async type(name, draft) {
    this.terminals.of(name).draft = draft;
    this.driver.notify("changed", { goal: this.goal, agent: name });
  }

  /** @param {string} name */
  async crash(name) {
    const terminal = this.terminals.of(name);
    terminal.state = "crashed";
    this.driver.notify("exited", terminal.process, { tag: "signal", val: SIGKILL });
  }

  /**
   * Real agents say these things through their hooks.
   * @param {string} name
   * @param {TurnEvent} event
   */
  async report(name, event) {
    await this.driver.call(this.caller(name), "report", { event });
  }
}
