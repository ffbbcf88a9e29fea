/** The two views. Labels, descriptions and tooltips are plain text to the editor. */

import * as vscode from "vscode";

import { type Packet, type Receipt, type Row, words } from "./documents";

const ICONS: Record<string, [string, string?]> = {
  idle: ["circle-filled", "charts.green"],
  done: ["circle-filled", "charts.green"],
  working: ["sync", "charts.blue"],
  blocked: ["warning", "charts.red"],
  unknown: ["question", "charts.yellow"],
  unreachable: ["debug-disconnect", "charts.yellow"],
  active: ["check", "charts.green"],
  read: ["check", "charts.green"],
  queued: ["watch", "charts.yellow"],
  not_submitted: ["watch", "charts.yellow"],
  stalled: ["warning", "charts.red"],
  in_doubt: ["warning", "charts.red"],
};

export class Item extends vscode.TreeItem {
  agent?: string;

  constructor(label: string, state: string, details: (string | false | undefined | null)[]) {
    super(label);
    const [icon, colour] = ICONS[state] ?? ["circle-outline"];
    this.iconPath = new vscode.ThemeIcon(icon, colour ? new vscode.ThemeColor(colour) : undefined);
    this.tooltip = this.description = details.filter(Boolean).join(" · ");
  }
}

export class List implements vscode.TreeDataProvider<Item> {
  private readonly changed = new vscode.EventEmitter<void>();
  readonly onDidChangeTreeData = this.changed.event;
  readonly view: vscode.TreeView<Item>;
  private items: Item[] = [];

  constructor(id: string) {
    this.view = vscode.window.createTreeView(id, { treeDataProvider: this });
  }

  show(items: Item[], message?: string): void {
    this.view.message = message;
    if (JSON.stringify(items) === JSON.stringify(this.items)) return;
    this.items = items;
    this.changed.fire();
  }

  getTreeItem(item: Item): Item {
    return item;
  }

  getChildren(): Item[] {
    return this.items;
  }
}

export function agentItems(packet: Packet): Item[] {
  const absent = packet.presence_coverage.state === "unavailable" ? "" : "not running";
  const ofRow = ({ agent_id, registered, presence, work, about, messages }: Row) => {
    const item = new Item(agent_id, presence?.liveness ?? "", [
      registered ? (presence?.liveness ?? absent) : "not registered",
      messages?.held_reason && `${messages.waiting} waiting: ${words(messages.held_reason)}`,
      !!messages?.unconfirmed && `${messages.unconfirmed} unconfirmed`,
      work ? (work.title ?? work.todo_id) : about,
    ]);
    return Object.assign(
      item,
      registered && absent && { agent: agent_id, contextValue: "peerage.agent" },
    );
  };
  const lists = [
    ["needs_decision", "Needs a decision", "warning"],
    ["stale_claims", "Stale claims", "history"],
    ["without_claim", "Without a claim", "dash"],
  ] as const;
  const rollup = lists.flatMap(([key, label, icon]) => {
    const count = packet.rollup?.counts[key];
    const item = new Item(`${label} (${count})`, "", [packet.rollup?.[key].join(", ")]);
    return count ? [Object.assign(item, { iconPath: new vscode.ThemeIcon(icon) })] : [];
  });
  return [...packet.rows.map(ofRow), ...rollup];
}

export function receiptItems(receipts: Receipt[]): Item[] {
  const ofReceipt = ({ message_id, from, to, state, reason, explanation, body }: Receipt) => {
    const isHeld = state === "queued" || state === "not_submitted";
    const item = new Item(`${from} → ${to}`, state, [
      words(state),
      isHeld && words(reason ?? ""),
      body.split("\n")[0],
    ]);
    return Object.assign(item, { tooltip: `${message_id}: ${explanation ?? state}\n\n${body}` });
  };
  return receipts.map(ofReceipt).reverse();
}
