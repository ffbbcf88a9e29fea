// What a host answers to its gateway's questions.
import { functions } from "../../generated/signatures.js";
import type { Address, Caller, Driver, Peerage } from "../index.js";
import { camel, caseOf, fromJson, membersFromJson, toJson } from "./json.js";
import { type Question, refusal } from "./pipe.js";

/** The questions that are functions of the WIT. */
const PLAIN = new Map([
  ["identify_caller", "callers.identify-caller"],
  ["require_operator", "registry.require-operator"],
  ["goal_of", "registry.goal-of"],
  ["goals", "registry.goals"],
  ["kinds", "profiles.kinds"],
  ["guess_kind", "profiles.guess-kind"],
]);

/** The functions of an exchange. The registry has a `directory` too. */
const BY_NAME = new Map(
  Object.entries(functions).flatMap(([key, it]) =>
    key.startsWith("registry.") ? [] : [[it.name, it] as const],
  ),
);

function unknown(what: string): Error {
  const advice = "use a `peerage` command and a library of the same release";
  return refusal("version_mismatch", `this host's library has no ${what}; ${advice}`);
}

function argumentsOf(json: unknown, parameters: Record<string, string>): unknown[] {
  const own = Object.entries(parameters).filter(([name]) => !["exchange", "call"].includes(name));
  return membersFromJson(json ?? {}, Object.fromEntries(own)).map(([, value]) => value);
}

/** The answers for one gateway, whose ids are its own. */
export class Answers {
  private readonly cancellers = new Map<number, () => void>();

  constructor(
    private readonly peerage: Peerage,
    private readonly driver: Driver,
  ) {}

  to({ id, method, params }: Question): unknown {
    if (method === "call") return this.call(id, params);
    if (method === "cancel") return this.cancellers.get(params.id as number)?.();
    if (method === "changed")
      return this.driver.notify(method, fromJson(params.agent, "address") as Address);
    const key = PLAIN.get(method);
    if (!key) throw unknown(method);
    const { name, parameters, result } = functions[key];
    const { registry, profiles, additions } = this.peerage;
    const owner = parameters.exchange
      ? additions
      : key.startsWith("registry")
        ? registry
        : profiles;
    const values = argumentsOf(params, parameters);
    if (parameters.exchange) values.unshift(this.driver.exchange);
    return toJson(Reflect.apply(Reflect.get(owner, name), owner, values), result);
  }

  cancelAll(): void {
    for (const cancel of this.cancellers.values()) cancel();
  }

  private async call(id: number, { caller, request }: Question["params"]): Promise<unknown> {
    const [name, members] = caseOf(request);
    const signature = BY_NAME.get(camel(name));
    if (!signature?.parameters.call) throw unknown(`call ${name}`);
    const { answered, cancel } = this.driver.forward(
      fromJson(caller, "caller") as Caller,
      signature.name,
      argumentsOf(members, signature.parameters),
    );
    this.cancellers.set(id, cancel);
    const { reply, result } = await answered.finally(() => this.cancellers.delete(id));
    const type = reply.tag === "done" && BY_NAME.get(`${signature.name}Result`)?.result;
    return type ? { [name]: toJson(result, type) } : toJson(reply, "reply");
  }
}
