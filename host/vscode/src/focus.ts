/** Taking the person to an agent. */

import * as vscode from "vscode";

import { type Target, call } from "./cli";
import type { Explanation } from "./documents";
import { lineage } from "./processes";
import { complain } from "./prompts";
import { showTerminalOf } from "./terminals";

export async function goTo(target: Target): Promise<void> {
  const known = await call<Explanation>(target, ["explain", "--", target.agent]);
  if (!known.ok) return void complain(known.reason);
  if (!known.pid || !known.presence) {
    if (await vscode.window.showInformationMessage(`${target.agent} is not running.`, "Start it"))
      await vscode.commands.executeCommand("peerage.startThisAgent", { target });
    return;
  }
  const isHere = await showTerminalOf(await lineage(known.pid));
  // An editor or a multiplexer in our terminal still has to show the agent's pane.
  if (isHere && known.presence.provider === "pty") return;
  const focused = await call<{ ok: true }>(target, ["focus", "--", target.agent]);
  if (!focused.ok) void complain(focused.reason);
}
