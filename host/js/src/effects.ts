import type {
  Action,
  Binding,
  Declaration,
  Handover,
  HandoverOutcome,
  Outcome,
  ReadOrder,
  Store,
  WriteOrder,
} from "./index.js";
import { checked } from "./values.js";

type Soon<T> = T | Promise<T>;

/**
 * A host's terminals. Report facts and move bytes; the component decides when. A look that throws,
 * hangs or returns no outcome makes its agent `unreachable`. Such a write may have happened, so it is
 * never made again.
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

/** The actions that a host with these terminals performs. */
export function actionsOf(terminals?: Terminals): string[] {
  const methods = ["look", "paste", "enter", "read", "submit"] as const;
  const handOver = terminals?.handOver ? ["hand-over"] : [];
  return ["commit", "fetch", "scan", ...methods.filter((name) => terminals?.[name]), ...handOver];
}

export async function perform(
  action: Action,
  store: Store,
  terminals?: Terminals,
): Promise<Outcome> {
  const unsupported: Outcome = { tag: "failed", val: "this host cannot do that" };
  switch (action.tag) {
    case "commit":
      await store.commit(action.val);
      return { tag: "done" };
    case "fetch":
      return {
        tag: "entries",
        val: checked(await store.fetch(action.val), "list<entry>", "fetch()"),
      };
    case "scan":
      return {
        tag: "entries",
        val: checked(await store.scan(action.val), "list<entry>", "scan()"),
      };
    case "extension":
      return unsupported;
    default: {
      const method = terminals?.[action.tag];
      if (!method) return unsupported;
      const outcome: Outcome = await Reflect.apply(method, terminals, [action.val]);
      return checked(outcome, "outcome", `${action.tag}()`);
    }
  }
}

export async function handOver(order: Handover, terminals?: Terminals): Promise<HandoverOutcome> {
  const outcome = await terminals?.handOver?.(order);
  return checked(outcome as HandoverOutcome, "handover-outcome", "handOver()");
}

/** The outcome of an action that threw. Nothing says how far it got. */
export function uncertain(thrown: unknown): { tag: "uncertain"; val: string } {
  try {
    return { tag: "uncertain", val: String(thrown) };
  } catch {
    return { tag: "uncertain", val: "it threw an object with no text" };
  }
}
