// Pretend terminals for the profile in ../agent.toml.

/** @import { Binding, Outcome, Process, Terminals, WriteOrder } from "peerage" */

/**
 * @typedef {object} Terminal
 * @property {"idle" | "working" | "blocked" | "crashed"} state
 * @property {Process} process
 * @property {string} prompt What its running or last turn began with.
 * @property {string} said Its last words.
 * @property {string} draft What a person has typed.
 * @property {string} pasted
 */

/**
 * The last two lines of a terminal, which are all that the profile reads.
 * @param {Terminal} terminal
 * @returns {string}
 */
export function bottomOf({ state, draft, pasted }) {
  if (state === "crashed") return "Killed\n$ ";
  if (state === "blocked") return "Allow `rm -rf build`?\n[Enter: yes]";
  const input = pasted ? `[pasted ${pasted.split("\n").length} lines]` : "";
  return `${state === "working" ? "working…" : ""}\n> ${draft}${input}`;
}

/** @implements {Terminals} */
export class PretendTerminals {
  declarations = [
    {
      name: "page",
      writes: true,
      sources: [],
      maxLines: 0,
      pinnedWaits: true,
      deliveryErrors: [],
      details: [],
      callerProof: "a menu",
      identifiers: "the agent's name",
      states: "none",
      survives: "nothing",
      sequence: "none",
    },
  ];

  /** @type {Map<string, Terminal>} */
  agents = new Map();

  /** @param {(name: string, text: string) => void} onSubmit */
  constructor(onSubmit) {
    this.onSubmit = onSubmit;
  }

  /**
   * @param {string} name
   * @returns {Terminal}
   */
  of(name) {
    const terminal = this.agents.get(name);
    if (!terminal) throw new Error(`${name} has no terminal`);
    return terminal;
  }

  /**
   * @param {Binding} binding
   * @returns {Outcome}
   */
  look({ location, process }) {
    const terminal = this.of(location);
    if (terminal.state === "crashed" || terminal.process.pid !== process.pid)
      return { tag: "gone" };
    const cursor = { column: 2 + terminal.draft.length, row: 1, visible: true };
    const screen = { columns: 40, rows: 2, ansi: bottomOf(terminal), cursor, title: "" };
    return {
      tag: "seen",
      val: {
        screen,
        process,
        obstacles: [],
        channelOpen: false,
        stamp: bottomOf(terminal),
        details: [],
      },
    };
  }

  /**
   * @param {WriteOrder} order
   * @returns {Outcome}
   */
  paste({ binding, text, stamp }) {
    const terminal = this.of(binding.location);
    if (stamp !== bottomOf(terminal)) return { tag: "stale" };
    terminal.pasted = text;
    return { tag: "done" };
  }

  /**
   * @param {WriteOrder} order
   * @returns {Outcome}
   */
  enter({ binding, stamp }) {
    const terminal = this.of(binding.location);
    if (stamp !== bottomOf(terminal)) return { tag: "stale" };
    const text = terminal.pasted;
    terminal.pasted = "";
    this.onSubmit(binding.location, text);
    return { tag: "done" };
  }
}
