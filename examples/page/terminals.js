// Pretend terminals for the profile in ../agent.toml.

/** @implements {import("peerage").Terminals} */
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

  /** @type {Map<string, {state: string, pasted: string}>} */
  agents = new Map();

  /** @param {(text: string) => void} onSubmit */
  constructor(onSubmit) {
    this.onSubmit = onSubmit;
  }

  /** @param {import("peerage").Binding} binding */
  look({ location, process }) {
    const { state, pasted } = this.agents.get(location);
    if (state === "not running") return { tag: "gone" };
    const input = pasted ? `[pasted ${pasted.split("\n").length} lines]` : "";
    const ansi = state === "blocked" ? "Allow this command?\n" : `${state}\n> ${input}`;
    const screen = {
      columns: 40,
      rows: 2,
      ansi,
      cursor: { column: 2, row: 1, visible: true },
      title: "",
    };
    return {
      tag: "seen",
      val: { screen, process, obstacles: [], channelOpen: false, stamp: "", details: [] },
    };
  }

  /** @param {import("peerage").WriteOrder} order */
  paste({ binding, text }) {
    this.agents.get(binding.location).pasted = text;
    return { tag: "done" };
  }

  /** @param {import("peerage").WriteOrder} order */
  enter({ binding }) {
    this.onSubmit(this.agents.get(binding.location).pasted);
    this.agents.set(binding.location, { state: "working", pasted: "" });
    return { tag: "done" };
  }
}
