import type { Answer, Calls, Events } from "./calls.js";
import { type Clock, SYSTEM_CLOCK } from "./clock.js";
import { OPERATOR, type Peerage, problemOf } from "./component.js";
import { type Terminals, actionsOf, handOver, perform, uncertain } from "./effects.js";
import type {
  Additions,
  Caller,
  Collection,
  Effect,
  Exchange,
  Mode,
  Receipt,
  Reply,
  RequestStatus,
  Store,
} from "./index.js";
import { checked, checkedArguments } from "./values.js";
import { type Changes, type ListenerOptions, PageReader } from "./watching.js";

/** A time-out for the component. Without one, a call waits as long as it takes. */
function milliseconds(timeoutMs = Infinity): bigint {
  return BigInt(Math.ceil(Math.min(Math.max(timeoutMs, 0), Number.MAX_SAFE_INTEGER)));
}

function throwLater(error: unknown): void {
  queueMicrotask(() => {
    throw error;
  });
}

/** A call's whole reply and, if that is `done`, its typed result if it has one. */
export interface Answered {
  reply: Reply;
  result?: unknown;
}

/** Runs an exchange: it performs effects side by side, and keeps a timer while messages wait. */
export class Driver {
  private tickets = 0n;
  private cancelWake?: () => void;
  private failure?: Error;
  private readonly waiting = new Map<
    bigint,
    { method: string; resolve(value: Answered): void; reject(error: Error): void }
  >();

  private constructor(
    /** For `identify`, `setLimits` and `declare`. Events go through the driver. */
    readonly exchange: Exchange,
    private readonly additions: Additions,
    private readonly store: Store,
    private readonly terminals: Terminals | undefined,
    private readonly clock: Clock,
  ) {}

  /** Opens the exchange and reads the store. With no terminals, messages wait in inboxes. */
  static async open(
    peerage: Peerage,
    store: Store,
    terminals?: Terminals,
    clock: Clock = SYSTEM_CLOCK,
  ): Promise<Driver> {
    const [seed] = crypto.getRandomValues(new BigUint64Array(1));
    const exchange = peerage.open({ seed, actions: actionsOf(terminals) });
    for (const declaration of terminals?.declarations ?? [])
      exchange.declare(checked(declaration, "declaration", "declaration"));
    const driver = new Driver(exchange, peerage.additions, store, terminals, clock);
    await driver.call(OPERATOR, "ready");
    return driver;
  }

  /** Makes a call of either version of the WIT. A refusal is thrown; `problemOf` gives its code. */
  async call<M extends keyof Calls>(
    caller: Caller,
    method: M,
    ...rest: Calls[M]
  ): Promise<Answer<M>> {
    const { reply, result } = await this.forward(caller, method, rest).answered;
    if (reply.tag === "refused")
      throw Object.assign(new Error(reply.val.reason), { payload: reply.val });
    return (`${method}Result` in this.additions ? result : reply.val) as Answer<M>;
  }

  /** Makes a call for a server: a refusal is a reply, and `cancel` says that the caller has gone. */
  forward(
    caller: Caller,
    method: string,
    rest: unknown[],
  ): { answered: Promise<Answered>; cancel(): void } {
    const ticket = ++this.tickets;
    const answered = new Promise<Answered>((resolve, reject) => {
      if (this.failure) throw this.failure;
      const call = { ticket, now: this.clock.now(), caller };
      this.invoke(method, ...checkedArguments(method, [call, ...rest]));
      this.waiting.set(ticket, { method, resolve, reject });
      this.advance(() => {});
    });
    return {
      answered,
      cancel: () => void (this.waiting.has(ticket) && this.notify("cancel", ticket)),
    };
  }

  /** Gives the component an event such as `changed`, with the arguments that follow `now`. */
  notify<M extends keyof Events>(event: M, ...rest: Events[M]): void {
    if (this.failure) throw this.failure;
    this.invoke(event, ...checkedArguments(event, [this.clock.now(), ...rest]));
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
    return (await this.call(caller, "settle", messageId, milliseconds(timeoutMs))).receipt;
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

  /**
   * Calls the listener with each running agent or open message, and then with each change, until the
   * function that it returns is called or the driver closes. Agents are polled meanwhile.
   */
  on<K extends keyof Changes>(
    kind: K,
    listener: (change: Changes[K]) => void,
    { caller = OPERATOR, onError = throwLater }: ListenerOptions = {},
  ): () => void {
    const reader = new PageReader();
    let [ticket, isStopped] = [0n, false];
    const listen = async (cursor?: string) => {
      while (!isStopped) {
        ticket = this.tickets + 1n;
        const page = await this.call(caller, "watch", cursor, milliseconds());
        cursor = page.cursor;
        for (const change of reader[kind](page)) {
          try {
            if (!isStopped) listener(change as Changes[K]);
          } catch (error) {
            onError(error);
          }
        }
      }
    };
    listen().catch((error: unknown) => error === this.failure || isStopped || onError(error));
    return () => {
      isStopped = true;
      if (this.waiting.has(ticket)) this.notify("cancel", ticket);
    };
  }

  /** Stops the timer, and fails the calls that are not answered. What is stored stays. */
  close(cause: Error = new Error("the driver is closed")): void {
    this.failure ??= cause;
    this.cancelWake?.();
    for (const call of this.waiting.values()) call.reject(cause);
    this.waiting.clear();
  }

  /** The values must be the driver's own, or checked. */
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
      const tick = () => this.advance(() => this.exchange.tick(this.clock.now()));
      this.cancelWake?.();
      this.cancelWake = wakeAtMs === undefined ? undefined : this.clock.wakeAt(wakeAtMs, tick);
      for (const { ticket, reply } of answers) this.answer(ticket, reply);
      for (const effect of effects) this.begin(effect);
    } catch (error) {
      this.close(error as Error);
    }
  }

  private answer(ticket: bigint, reply: Reply): void {
    const call = this.waiting.get(ticket);
    const typed = `${call?.method}Result`;
    const isTyped = reply.tag === "done" && typed in this.additions;
    call?.resolve({ reply, result: isTyped ? this.invoke(typed, ticket) : undefined });
    this.waiting.delete(ticket);
  }

  /** Performs an effect, and reports it once whatever the host does. */
  private begin({ id, action }: Effect): void {
    const isHandover = action.tag === "extension" && action.val.name === "hand-over";
    const order = isHandover && this.additions.handOverOrder(this.exchange, id);
    const send = (outcome: unknown) =>
      this.invoke(order ? "handOverDone" : "complete", this.clock.now(), id, outcome);
    const report = (outcome: unknown) => {
      try {
        send(outcome);
      } catch (error) {
        if (problemOf(error)?.code !== "wrong_outcome") throw error;
        send(uncertain(`${action.tag}() gave the outcome of another action`));
      }
    };
    void (order ? handOver(order, this.terminals) : perform(action, this.store, this.terminals))
      .catch(uncertain)
      .then((outcome) => this.advance(() => report(outcome)));
  }
}
