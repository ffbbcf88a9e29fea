// The provider protocol on `peerage/xterm`.
import xterm from "@xterm/headless";
import { spawn } from "node-pty";

import { XtermTerminals } from "../../../host/js/dist/xterm/index.js";
import { answering } from "./answering.js";
import { serve } from "./lines.js";
import { lift, lower } from "./wit.js";

const terminals = new XtermTerminals();
const size = { cols: 80, rows: 24 };

const methods = {
  declaration: () => lift(terminals.declarations[0], "declaration"),
  start([program, ...words]) {
    const terminal = new xterm.Terminal({ ...size, allowProposedApi: true });
    const pty = spawn(program, words, size);
    return lift(terminals.attach({ agent: { goal: "g", agent: "a" }, terminal, pty }), "binding");
  },
  async perform(action) {
    const { tag, val } = lower(action, "action");
    return lift(await terminals[tag](val), "outcome");
  },
};

const answer = answering((method, args) => methods[method](...args));
await serve((lines) => Array.fromAsync(lines, answer));
process.exit();
