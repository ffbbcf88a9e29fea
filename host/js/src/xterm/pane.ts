import type { Outcome, Process, ReadOrder, WriteOrder } from "../index.js";
import type { Pty, Xterm } from "./parts.js";
import { statusOf } from "./process.js";
import { ansi, digest, read } from "./text.js";

/** What a terminal says by itself: answers to queries, and changes of focus. */
// eslint-disable-next-line no-control-regex
const REPORT = /^\x1b(\[[?>]?[\d;]*(c|n|R|t|\$y)|\[[IO]|[\]P].*)$/s;

/** One terminal, joined to the process that runs in it. */
export class Pane {
  readonly process: Process;
  private title = "";
  private isCursorVisible = true;
  private keys = 0;
  private lastKeyAt?: number;

  constructor(
    private readonly terminal: Xterm,
    private readonly pty: Pty,
  ) {
    const status = statusOf(pty.pid);
    if (!status) throw new Error(`process ${pty.pid} has ended already; check its command`);
    this.process = { pid: pty.pid, started: status.started };

    // xterm.js has no getter for the cursor's visibility. False lets its own handler run too.
    const show = (isVisible: boolean) => ((this.isCursorVisible = isVisible), false);
    const { parser } = terminal;
    const subscriptions = [
      parser.registerCsiHandler({ prefix: "?", final: "h" }, (it) => it.includes(25) && show(true)),
      parser.registerCsiHandler(
        { prefix: "?", final: "l" },
        (it) => it.includes(25) && show(false),
      ),
      parser.registerCsiHandler({ intermediates: "!", final: "p" }, () => show(true)),
      parser.registerEscHandler({ final: "c" }, () => show(true)),
      terminal.onTitleChange((title) => (this.title = title)),
      terminal.onResize(({ cols, rows }) => pty.resize(cols, rows)),
      terminal.onData((data) => this.input(data)),
    ];
    pty.onData((data) => terminal.write(data));
    pty.onExit(() => subscriptions.forEach((it) => it.dispose()));
  }

  async look(): Promise<Outcome> {
    await this.parsed();
    const obstacles = this.obstacles();
    if (!obstacles) return { tag: "gone" };
    const { terminal, process, title, lastKeyAt } = this;
    const { cols: columns, rows } = terminal;
    const { cursorX, cursorY: row, type } = terminal.buffer.active;
    // After the last cell of a row, xterm.js counts one more.
    const cursor = { column: Math.min(cursorX, columns - 1), row, visible: this.isCursorVisible };
    const alternate = type === "alternate";
    const screen = { columns, rows, ansi: ansi(terminal), cursor, title, alternate };
    const lastKeyMsAgo =
      lastKeyAt === undefined ? undefined : BigInt(Math.floor(performance.now() - lastKeyAt));
    const rest = { lastKeyMsAgo, channelOpen: false, stamp: this.stamp(), details: [] };
    return { tag: "seen", val: { screen, process, obstacles, ...rest } };
  }

  async read(order: ReadOrder): Promise<Outcome> {
    await this.parsed();
    return this.obstacles() ? { tag: "text", val: read(this.terminal, order) } : { tag: "gone" };
  }

  /** Writes in one piece, which no key can get into, unless anything has happened since the look. */
  async write(bytes: string, { stamp, withinMs }: WriteOrder): Promise<Outcome> {
    const deadline = performance.now() + withinMs;
    await this.parsed();
    const obstacles = this.obstacles();
    if (!obstacles) return { tag: "gone" };
    if (obstacles.length > 0 || stamp !== this.stamp() || performance.now() > deadline)
      return { tag: "stale" };
    this.pty.write(bytes);
    return { tag: "done" };
  }

  private input(data: string): void {
    if (!REPORT.test(data)) [this.keys, this.lastKeyAt] = [this.keys + 1, performance.now()];
    this.pty.write(data);
  }

  /** Lets the event loop read what output waits, and xterm.js parse it. */
  private async parsed(): Promise<void> {
    await new Promise((resolve) => setImmediate(resolve));
    await new Promise<void>((resolve) => this.terminal.write("", resolve));
  }

  private stamp(): string {
    return `${this.keys} ${digest(this.terminal, this.isCursorVisible)}`;
  }

  /** Gives nothing once the process has ended. */
  private obstacles(): string[] | undefined {
    const status = statusOf(this.process.pid);
    if (status?.started !== this.process.started) return undefined;
    const { bracketedPasteMode, synchronizedOutputMode } = this.terminal.modes;
    return [
      ...status.obstacles,
      ...(bracketedPasteMode ? [] : ["no_bracketed_paste"]),
      ...(synchronizedOutputMode ? ["redrawing"] : []),
    ];
  }
}
