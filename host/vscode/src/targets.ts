/** Choosing an agent from a list. */

import * as vscode from "vscode";

import { type Target, call, targetOf } from "./cli";
import type { Packet } from "./documents";
import { complain } from "./prompts";
import { type Finding, LIST } from "./survey";
import { stateOf } from "./wording";
import { activeFolder } from "./workspace";

export type Choice = vscode.QuickPickItem & { target: Target };

/** Offers the agents of every folder's goal, and those of the active file's folder first. */
export async function chooseTarget(
  findings: Finding[],
  placeHolder: string,
): Promise<Target | undefined> {
  const isActive = ({ site }: Finding) => Number(site.folder === activeFolder());
  const items = new Map<string, Choice>();
  const refusals = [];
  for (const { site } of [...findings].sort((one, other) => isActive(other) - isActive(one))) {
    const packet = await call<Packet>(site, LIST);
    if (!packet.ok) refusals.push(packet.reason);
    else
      for (const row of packet.rows.filter((it) => it.registered))
        items.set(`${packet.goal_id}/${row.agent_id}`, {
          label: row.agent_id,
          description: `${packet.goal_id} · ${stateOf(row)}`,
          target: targetOf(site, packet, row),
        });
  }
  if (!items.size) {
    void complain(refusals[0] ?? "No agent is registered yet; run peerage: Start Agent.");
    return undefined;
  }
  const options = { placeHolder, ignoreFocusOut: true };
  return (await vscode.window.showQuickPick([...items.values()], options))?.target;
}
