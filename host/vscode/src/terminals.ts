/** This window's terminals: finding an agent's, and opening one for an agent. */

import { setTimeout as delay } from "node:timers/promises";
import * as vscode from "vscode";

import { type Target, goalFlag } from "./cli";

/** A terminal that failed to start never gets a process, and `peerage focus` waits 3 s. */
const PROCESS_ID_MS = 2000;

/** Shows the terminal that was started with one of these processes, and says whether there is one. */
export async function showTerminalOf(pids: number[]): Promise<boolean> {
  const holds = async (terminal: vscode.Terminal) => {
    const shell = await Promise.race([terminal.processId, delay(PROCESS_ID_MS)]);
    if (!shell || terminal.exitStatus || !pids.includes(shell)) throw new Error("not this one");
    return terminal;
  };
  const found = await Promise.any(vscode.window.terminals.map(holds)).catch(() => undefined);
  found?.show();
  return found !== undefined;
}

/** `command` is the person's own shell text. All else goes in as arguments. */
export function openAgentTerminal(target: Target, command: string, kind?: string): void {
  const run = ["run", "--register", ...goalFlag(target), ...(kind ? [`--kind=${kind}`] : [])];
  // A failure stays on screen, also that of a command that the shell cannot read.
  const script = `text=$1; shift; (eval '"$0" "$@" --' "$text") || { printf 'Press Enter to close. '; read -r _; }`;
  const terminal = vscode.window.createTerminal({
    name: target.agent,
    cwd: target.folder,
    shellPath: "/bin/sh",
    shellArgs: ["-c", script, target.program, command, ...run, target.agent],
    // In the panel's few rows, a paste can push an agent's input off the screen.
    location: vscode.TerminalLocation.Editor,
    // The Python extensions type an activation command into every terminal that opens unhidden.
    hideFromUser: true,
  });
  terminal.show();
}
