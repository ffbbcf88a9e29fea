// The line protocol on the JavaScript `Driver`. The runner is its store, its terminals and its clock.
import { setImmediate as promisesSettled } from "node:timers/promises";

import { Driver, Peerage, problemOf } from "../../../host/js/dist/index.js";
import { serve } from "./lines.js";
import { answering } from "./answering.js";
import { camel, lift, lower, signatureOf } from "./wit.js";

class DrivenExchange {
  time = { monotonicMs: 0n, wallMs: 0n };
  step = { effects: [], answers: [] };
  /** By the ids that the runner knows them by. */
  effects = new Map();
  calls = new Map();
  /** The driver gives a reply's payload alone, so its kind is noted on the way, by ticket. */
  kinds = new Map();
  declarations = [];

  constructor(peerage, { actions }) {
    Object.assign(this, { peerage, actions });
  }

  ask(tag, val) {
    const id = BigInt(this.effects.size + 1);
    const extension = { tag: "extension", val: { name: tag, binding: val.binding, details: [] } };
    this.step.effects.push({ id, action: tag === "hand-over" ? extension : { tag, val } });
    return new Promise((resolve) => this.effects.set(id, { order: val, resolve }));
  }

  start() {
    const stored = (tag) => async (order) => {
      const outcome = await this.ask(tag, order);
      if (outcome.tag === "failed") throw new Error(outcome.val);
      return outcome.val;
    };
    const store = { commit: stored("commit"), fetch: stored("fetch"), scan: stored("scan") };
    const methods = this.actions.map((tag) => [camel(tag), (order) => this.ask(tag, order)]);
    const terminals = { ...Object.fromEntries(methods), declarations: this.declarations };
    const wakeAt = (at, wake) => ((this.timer = { at, wake }), () => (this.timer = undefined));
    const open = (options) => {
      const exchange = (this.exchange = this.peerage.open(options));
      const poll = exchange.poll.bind(exchange);
      exchange.poll = () => {
        const step = poll();
        for (const { ticket, reply } of step.answers) this.kinds.set(ticket, reply.tag);
        return step;
      };
      return exchange;
    };
    const peerage = { additions: this.peerage.additions, open };
    Driver.open(peerage, store, terminals, { now: () => this.time, wakeAt }).then(
      (driver) => (this.driver = driver),
    );
  }

  call(name, { ticket, caller }, ...rest) {
    // The driver's first ticket went to `ready`.
    const call = { ticket: BigInt(this.calls.size + 2) };
    this.calls.set(ticket, call);
    const isTyped = `${name}Result` in this.peerage.additions;
    this.driver
      .call(caller, name, ...rest)
      .then((result) => (call.result = result))
      .then((result) => ({ tag: this.kinds.get(call.ticket), val: isTyped ? [] : result }))
      .catch((error) => ({ tag: "refused", val: problemOf(error) }))
      .then((reply) => this.step.answers.push({ ticket, reply }));
  }

  async event(name, [first, ...rest]) {
    this.time = first.now ?? first;
    if (!this.exchange) this.start();
    else if (first.now) this.call(name, first, ...rest);
    else if (name === "tick") this.timer.wake();
    else if (name === "cancel") this.driver.notify(name, this.calls.get(rest[0]).ticket);
    else if (/^complete$|Done$/.test(name)) this.effects.get(rest[0]).resolve(rest[1]);
    else this.driver.notify(name, ...rest);
    await promisesSettled();
    const { effects, answers } = this.step;
    return { effects: effects.splice(0), answers: answers.splice(0), wakeAtMs: this.timer?.at };
  }
}

let peerage, driven;

async function perform(method, args) {
  const [owner, name] = method.split(".").map(camel);
  if (method === "reset") peerage = await Peerage.create();
  else if (method === "exchange.open")
    driven = new DrivenExchange(peerage, lower(args[0], "options"));
  else {
    const { parameters, result } = signatureOf(method);
    const own = parameters.filter(([, type]) => !type.startsWith("borrow<"));
    const values = own.map(([, type], index) => lower(args[index], type));
    if (["call", "now"].includes(own[0]?.[0]))
      return lift(await driven.event(name, values), "step");
    if (name.endsWith("Result")) return lift(driven.calls.get(values[0]).result, result);
    if (name.endsWith("Order")) return lift(driven.effects.get(values[0]).order, result);
    if (name === "declare" && !driven.exchange) return driven.declarations.push(values[0]) && null;
    const resource = (it) => (it === "exchange" ? driven.exchange : peerage[it]);
    const borrowed = parameters
      .slice(0, parameters.length - own.length)
      .map(([it]) => resource(it));
    return lift((resource(owner) ?? peerage.additions)[name](...borrowed, ...values), result);
  }
  return null;
}

const answer = answering(perform);
await serve((lines) => Array.fromAsync(lines, answer));
