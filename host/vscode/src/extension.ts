import { resolve } from "node:path";
import * as vscode from "vscode";

import { chooseRegistry, sendSelection, startAgent } from "./actions";
import { NO_COMMAND, call, folder, forGoal, setting } from "./cli";
import type { Packet, Receipt, Refusal } from "./documents";
import { Snapshot } from "./snapshot";
import { type Item, List, agentItems, receiptItems } from "./trees";

const REFRESH_MS = 2000;

/** Keeps the views in step with the registry file and the daemon. */
class Board {
  readonly agents = new List("peerage.agents");
  readonly receipts = new List("peerage.receipts");
  goal?: string;
  /** The registry file on show, if the daemon does not have its goal. */
  unfollowed?: string;
  private blocked = new Set<string>();

  constructor(private readonly snapshot: Snapshot) {}

  async refresh(): Promise<void> {
    const path = setting("registryFile") && resolve(folder() ?? "", setting("registryFile"));
    const ofFile = path ? await this.snapshot.list(path, setting("goalId")) : undefined;
    this.goal = ofFile?.ok ? ofFile.goal_id : setting("goalId");
    // Merely having the editor open starts no daemon.
    const daemon = await call<{ ok: true; running: boolean }>(["daemon", "status"]);
    const asks = daemon.ok && daemon.running && ofFile?.ok !== false;
    const live = asks
      ? await call<Packet>(["directory", "--limit=1000", ...forGoal(this.goal)])
      : undefined;
    this.unfollowed = live?.ok ? undefined : path || undefined;

    const idle = daemon.ok ? "Start an agent, or choose a registry file." : daemon.reason;
    const alone =
      !daemon.ok && daemon.error_code === NO_COMMAND
        ? "Choose a registry file to see its agents. "
        : "";
    this.showAgents(
      (live?.ok ? live : (ofFile ?? live)) ?? { ok: false, error_code: "", reason: alone + idle },
    );
    const log = live?.ok
      ? await call<{ ok: true; messages: Receipt[] }>(["log", ...forGoal(live.goal_id)])
      : undefined;
    this.receipts.show(
      log?.ok ? receiptItems(log.messages) : [],
      log ? undefined : "Messages need the peerage daemon.",
    );
  }

  private showAgents(packet: Packet | Refusal): void {
    const rows = packet.ok ? packet.rows : [];
    const blocked = rows
      .filter((row) => row.presence?.liveness === "blocked")
      .map((row) => row.agent_id);
    blocked.filter((agent) => !this.blocked.has(agent)).forEach((agent) => void announce(agent));
    this.blocked = new Set(blocked);
    this.agents.view.badge = { value: blocked.length, tooltip: "Agents at a dialog" };
    this.agents.view.description = packet.ok ? packet.goal_id : undefined;
    if (!packet.ok) return this.agents.show([], packet.reason);
    const stale =
      packet.registry?.reason && `The last good registry is shown. ${packet.registry.reason}`;
    const cut = packet.next_cursor ? "Only the first 1,000 agents are shown." : undefined;
    this.agents.show(agentItems(packet), packet.scope.gaps[0]?.reason ?? stale ?? cut);
  }
}

async function announce(agent: string): Promise<void> {
  const terminal = vscode.window.terminals.find((it) => it.name === agent);
  const choices = terminal ? ["Show terminal"] : [];
  if (await vscode.window.showWarningMessage(`${agent} is at a dialog and needs you.`, ...choices))
    terminal?.show();
}

export function activate(context: vscode.ExtensionContext): void {
  const board = new Board(new Snapshot(context.asAbsolutePath("dist")));
  let timer: NodeJS.Timeout | undefined;
  let isActive = true;
  const follow = async () => {
    await board.refresh().catch((error: unknown) => board.agents.show([], String(error)));
    if (isActive) timer = setTimeout(() => void follow(), REFRESH_MS);
  };
  void follow();
  context.subscriptions.push(
    board.agents.view,
    board.receipts.view,
    vscode.commands.registerCommand("peerage.chooseRegistry", chooseRegistry),
    vscode.commands.registerCommand("peerage.startAgent", () =>
      startAgent(board.goal, board.unfollowed),
    ),
    vscode.commands.registerCommand("peerage.sendSelection", (item?: Item) =>
      sendSelection(board.goal, item?.agent),
    ),
    new vscode.Disposable(() => {
      isActive = false;
      clearTimeout(timer);
    }),
  );
}
