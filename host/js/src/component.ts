import { type Root, instantiate } from "../generated/peerage.js";
import type {
  Caller,
  Exchange,
  Options,
  Page,
  PresenceReport,
  Problem,
  Profiles,
  Registry,
} from "./index.js";
import { type Loader, besideThisFile } from "./loader.js";

type Intersection<Union> = (Union extends unknown ? (it: Union) => void : never) extends (
  it: infer All,
) => void
  ? All
  : never;

/** The functions that 2.0.0 adds, from all its interfaces. */
export type Additions = Intersection<Root[Extract<keyof Root, `${string}@2.0.0`>]>;

/** The person at this machine. */
export const OPERATOR: Caller = { identity: { tag: "operator" } };

/** An agent that the host has proven to be the caller. */
export function agent(goal: string, name: string): Caller {
  return { identity: { tag: "agent", val: { goal, agent: name } } };
}

/** The component's refusal, if that is what was thrown. */
export function problemOf(thrown: unknown): Problem | undefined {
  return thrown instanceof Error && "payload" in thrown ? (thrown.payload as Problem) : undefined;
}

function bytes(content: Uint8Array | string): Uint8Array {
  return typeof content === "string" ? new TextEncoder().encode(content) : content;
}

/** One instance of the component. `registry` and `profiles` have every method of the WIT. */
export class Peerage {
  readonly registry: Registry;
  readonly profiles: Profiles;
  readonly additions: Additions;

  private constructor(private readonly root: Root) {
    this.registry = new root.directory.Registry();
    this.profiles = new root.screens.Profiles();
    const interfaces = Object.entries(root).filter(([name]) => name.endsWith("@2.0.0"));
    this.additions = Object.assign({}, ...interfaces.map(([, functions]) => functions as object));
  }

  /** A bundler that does not copy the `.wasm` files, such as esbuild, calls for a `loader`. */
  static async create(loader: Loader = besideThisFile): Promise<Peerage> {
    return new Peerage(await instantiate(loader, {}));
  }

  /** Reads a registry or LoopX's status, and returns the ids of its goals. */
  load(source: string, snapshot: Uint8Array | string): string[] {
    return this.registry.load(source, bytes(snapshot), undefined, BigInt(Date.now()));
  }

  /** Adds an agent profile, and returns its kind. */
  addProfile(profile: Uint8Array | string): string {
    return this.profiles.add(bytes(profile));
  }

  /** One page of a goal, as the packet's JSON text. */
  directory(caller: Caller, page: Page = {}, presence?: PresenceReport): string {
    return this.registry.directory(caller, page, presence, BigInt(Date.now())).json;
  }

  /** A bare exchange, for a host with a loop of its own. Most want a `Driver`. */
  open(options: Options): Exchange {
    return this.root.delivery.Exchange.open(this.registry, this.profiles, options);
  }
}
