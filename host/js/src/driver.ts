import type { Answer, Calls, Events } from "./calls.js";
import { OPERATOR, type Peerage } from "./component.js";
import type {
  Action,
  Additions,
  Binding,
  Caller,
  Collection,
  Declaration,
  Entry,
  Exchange,
  Handover,
  HandoverOutcome,
  Instant,
  Mode,
  Outcome,
  ReadOrder,
  Receipt,
  RequestStatus,
  Store,
  WriteOrder,
} from "./index.js";

type Soon<T> = T | Promise<T>;

/**
 * A host's terminals. Report facts and move bytes; the component decides when. A write that throws,
 * hangs or returns no outcome may have happened, so it is never made again.
 */
export interface Terminals {
  declarations: Declaration[];
  look(binding: Binding): Soon<Outcome>;
  paste(order: WriteOrder): Soon<Outcome>;
  enter(order: WriteOrder): Soon<Outcome>;
  read?(order: ReadOrder): Soon<Outcome>;
  submit?(order: WriteOrder): Soon<Outcome>;
  /** Asked in place of `submit`. */
  handOver?(order: Handover): Soon<HandoverOutcome>;
}

/** The longest delay that a timer takes. */
const MAX_DELAY_MS = 2 ** 31 - 1;

function now(): Instant {
  return { monotonicMs: BigInt(Math.floor(performance.now())), wallMs: BigInt(Date.now()) };
}

/** A time-out for the component. Without one, a call waits as long as it takes. */
function milliseconds(timeoutMs = Infinity): bigint {
  return BigInt(Math.ceil(Math.min(Math.max(timeoutMs, 0), Number.MAX_SAFE_INTEGER)));
}

/** The outcomes that a host may give of a terminal's actions, and the type of each one's `val`. */
const FAILURES = { gone: undefined, failed: "string", uncertain: "string" };
const OF_A_WRITE = { done: undefined, stale: undefined, ...FAILURES };
const OUTCOMES: Record<string, Record<string, string | undefined>> = {
  look: { seen: "object", ...FAILURES },
  read: { text: "object", ...FAILURES },
  paste: OF_A_WRITE,
  enter: OF_A_WRITE,
  submit: OF_A_WRITE,
  handOver: {
    taken: undefined,
    unavailable: "string",
    refused: "string",
    uncertain: "string",
    gone: undefined,
  },
};

/** Throws for anything but an outcome of this action. It may have been performed all the same. */
function checked<T = Outcome>(action: string, result: unknown): T {
  const { tag = "", val } = (result ?? {}) as { tag?: string; val?: unknown };
  const allowed = OUTCOMES[action];
  if (Object.hasOwn(allowed, tag)) {
    const type = allowed[tag];
    if (!type || (typeof val === type && val !== null)) return result as T;
  }
  throw new TypeError(`${action} must return one of ${Object.keys(allowed).join(", ")}`);
}

function entries(found: Entry[]): Outcome {
  if (!found.every(({ key, value }) => typeof key === "string" && typeof value === "string"))
    throw new TypeError("an entry must have a key and a value that are strings");
  return { tag: "entries", val: found };
}

/** Runs an exchange: it performs effects side by side, and keeps a timer while messages wait. */
export class Driver {
  private tickets = 0n;
  private timer?: ReturnType<typeof setTimeout>;
  private failure?: Error;
  private readonly waiting = new Map<
    bigint,
    { method: string; resolve(value: never): void; reject(error: Error): void }
  >();

  private constructor(
    /** For `identify`, `setLimits` and `declare`. Events go through the driver. */
    readonly exchange: Exchange,
    private readonly additions: Additions,
    private readonly store: Store,
    private readonly terminals?: Terminals,
  ) {}

  /** Opens the exchange and reads the store. With no terminals, messages wait in inboxes. */
  static async open(peerage: Peerage, store: Store, terminals?: Terminals): Promise<Driver> {
    const offered = (["look", "paste", "enter", "read", "submit"] as const).filter(
      (name) => terminals?.[name],
    );
    const [seed] = crypto.getRandomValues(new BigUint64Array(1));
    const actions = ["commit", "fetch", "scan", ...offered];
    if (terminals?.handOver) actions.push("hand-over");
    const exchange = peerage.open({ seed, actions });
    for (const declaration of terminals?.declarations ?? []) exchange.declare(declaration);
    const driver = new Driver(exchange, peerage.additions, store, terminals);
    await driver.call(OPERATOR, "ready");
    return driver;
  }

  /** Makes a call of either version of the WIT. A refusal is thrown; `problemOf` gives its code. */
  call<M extends keyof Calls>(caller: Caller, method: M, ...rest: Calls[M]): Promise<Answer<M>> {
    return new Promise((resolve, reject) => {
      if (this.failure) throw this.failure;
      const ticket = ++this.tickets;
      this.invoke(method, { ticket, now: now(), caller }, ...rest);
      this.waiting.set(ticket, { method, resolve, reject });
      this.advance(() => {});
    });
  }

  /** Gives the component an event such as `changed`, with the arguments that follow `now`. */
  notify<M extends keyof Events>(event: M, ...rest: Events[M]): void {
    if (this.failure) throw this.failure;
    this.invoke(event, now(), ...rest);
    this.advance(() => {});
  }

  /** Resolves once the message is stored. */
  send(
    caller: Caller,
    target: string,
    body: string,
    options: { mode?: Mode; key?: string } = {},
  ): Promise<Receipt> {
    return this.call(
      caller,
      "send",
      target,
      { body, key: options.key, again: false },
      options.mode ?? "auto",
    );
  }

  /** The receipt, once the message's outcome is known or the time is up. */
  async settle(caller: Caller, messageId: string, timeoutMs: number): Promise<Receipt> {
    return (await this.call(caller, "settle", messageId, BigInt(timeoutMs))).receipt;
  }

  /** Sends a request, and resolves once it has ended or is stuck, or the time is up. */
  async ask(
    caller: Caller,
    target: string,
    body: string,
    options: { mode?: Mode; key?: string; timeoutMs?: number } = {},
  ): Promise<RequestStatus> {
    const { mode = "auto", key, timeoutMs } = options;
    const waits = milliseconds(timeoutMs) > 0;
    const asked = await this.call(caller, "ask", target, { body, key, again: false }, mode, waits);
    return (await this.collect(caller, [asked.messageId], { timeoutMs })).requests[0];
  }

  /** Waits for all these requests or, with `any`, for one. It resolves early if one is stuck. */
  async collect(
    caller: Caller,
    messageIds: string[],
    options: { any?: boolean; timeoutMs?: number } = {},
  ): Promise<Collection> {
    const { any = false, timeoutMs } = options;
    return this.call(caller, "collect", messageIds, any, milliseconds(timeoutMs));
  }

  /** Stops the timer, and fails the calls that are not answered. What is stored stays. */
  close(cause: Error = new Error("the driver is closed")): void {
    this.failure ??= cause;
    clearTimeout(this.timer);
    for (const call of this.waiting.values()) call.reject(cause);
    this.waiting.clear();
  }

  private invoke(name: string, ...values: unknown[]): unknown {
    return Object.hasOwn(this.additions, name)
      ? Reflect.apply(Reflect.get(this.additions, name), undefined, [this.exchange, ...values])
      : Reflect.apply(Reflect.get(this.exchange, name), this.exchange, values);
  }

  private advance(event: () => void): void {
    if (this.failure) return;
    try {
      event();
      const { effects, answers, wakeAtMs } = this.exchange.poll();
      clearTimeout(this.timer);
      if (wakeAtMs !== undefined) {
        const delay = Math.min(Math.max(Number(wakeAtMs - now().monotonicMs), 0), MAX_DELAY_MS);
        this.timer = setTimeout(() => this.advance(() => this.exchange.tick(now())), delay);
      }
      for (const { ticket, reply } of answers) {
        const call = this.waiting.get(ticket);
        const typed = `${call?.method}Result`;
        if (reply.tag === "refused")
          call?.reject(Object.assign(new Error(reply.val.reason), { payload: reply.val }));
        else
          call?.resolve(
            (typed in this.additions ? this.invoke(typed, ticket) : reply.val) as never,
          );
        this.waiting.delete(ticket);
      }
      for (const { id, action } of effects) {
        const isHandover = action.tag === "extension" && action.val.name === "hand-over";
        const report = isHandover ? "handOverDone" : "complete";
        void (isHandover ? this.handOver(id) : this.perform(action))
          // Nothing says how far it got.
          .catch((error: unknown) => ({ tag: "uncertain", val: String(error) }))
          .then((outcome) => this.advance(() => this.invoke(report, now(), id, outcome)));
      }
    } catch (error) {
      this.close(error as Error);
    }
  }

  private async handOver(effect: bigint): Promise<HandoverOutcome> {
    const order = this.additions.handOverOrder(this.exchange, effect);
    return checked("handOver", await this.terminals?.handOver?.(order));
  }

  private async perform(action: Action): Promise<Outcome> {
    const unsupported: Outcome = { tag: "failed", val: "this host cannot do that" };
    switch (action.tag) {
      case "commit":
        await this.store.commit(action.val);
        return { tag: "done" };
      case "fetch":
        return entries(await this.store.fetch(action.val));
      case "scan":
        return entries(await this.store.scan(action.val));
      case "extension":
        return unsupported;
      default: {
        const method = this.terminals?.[action.tag];
        if (!method) return unsupported;
        return checked(action.tag, await Reflect.apply(method, this.terminals, [action.val]));
      }
    }
  }
}
