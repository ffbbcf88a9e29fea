import { OPERATOR } from "../component.js";
import type {
  Address,
  Binding,
  Declaration,
  Driver,
  Outcome,
  ReadOrder,
  Terminals,
  WriteOrder,
} from "../index.js";
import { Pane } from "./pane.js";
import type { Pty, Xterm } from "./parts.js";

export type { Pty, Xterm };

/** An agent that has just been spawned, with no shell around it, and a terminal of the same size. */
export interface Attachment {
  agent: Address;
  /** Its profile, as `profiles.guessKind` gives it. Without one, its messages stay in the inbox. */
  kind?: string;
  terminal: Xterm;
  pty: Pty;
  /** The folder that it was started in. */
  folder?: string;
}

const GONE: Outcome = { tag: "gone" };

const DECLARATION: Declaration = {
  name: "xterm",
  callerProof: "the process tree, from the process that node-pty started",
  identifiers: "that process's pid and start time; they end with it",
  states: "none of its own",
  sources: ["visible", "recent", "recent-unwrapped", "detection"],
  maxLines: 1000,
  writes: true,
  deliveryErrors: ["gone", "stale"],
  survives: "nothing outlasts the host's process",
  pinnedWaits: true,
  sequence: "the component's, over looks",
  details: [],
};

/** The `Terminals` of a host on xterm.js and node-pty, for Linux. */
export class XtermTerminals implements Terminals {
  readonly declarations = [DECLARATION];
  private readonly panes = new Map<number, Pane>();

  /** Joins the terminal to the pty, for output, keys and resizes, and binds the agent until it ends. */
  async bind(driver: Driver, attachment: Attachment): Promise<Binding> {
    const binding = this.attach(attachment);
    const bound = driver.call(OPERATOR, "bind", binding);
    attachment.pty.onExit(({ exitCode, signal }) => {
      const status = signal
        ? ({ tag: "signal", val: signal } as const)
        : ({ tag: "code", val: exitCode } as const);
      const report = () => driver.notify("exited", binding.process, status);
      // A refusal is the caller's to handle, and a closed driver has no use for the news.
      bound.then(report).catch(() => {});
    });
    await bound;
    return binding;
  }

  /** Only joins them, and gives the binding. */
  attach({ agent, kind, terminal, pty, folder = "" }: Attachment): Binding {
    const pane = new Pane(terminal, pty);
    this.panes.set(pty.pid, pane);
    pty.onExit(() => this.panes.get(pty.pid) === pane && this.panes.delete(pty.pid));
    const place = { provider: DECLARATION.name, location: "", sessionRef: `xterm:${pty.pid}` };
    return { agent, kind, process: pane.process, folder, ...place };
  }

  async look(binding: Binding): Promise<Outcome> {
    return this.paneOf(binding)?.look() ?? GONE;
  }

  async read(order: ReadOrder): Promise<Outcome> {
    return this.paneOf(order.binding)?.read(order) ?? GONE;
  }

  async paste(order: WriteOrder): Promise<Outcome> {
    return this.paneOf(order.binding)?.write(`\x1b[200~${order.text}\x1b[201~`, order) ?? GONE;
  }

  async enter(order: WriteOrder): Promise<Outcome> {
    return this.paneOf(order.binding)?.write("\r", order) ?? GONE;
  }

  private paneOf({ process }: Binding): Pane | undefined {
    const pane = this.panes.get(process.pid);
    return pane?.process.started === process.started ? pane : undefined;
  }
}
