/** The two views. Labels, descriptions and tooltips are plain text to the editor. */

import { basename } from "node:path";
import * as vscode from "vscode";

import { type Target, targetOf } from "./cli";
import type { Packet, Receipt, Row } from "./documents";
import type { Finding } from "./survey";
import { factsOfAgent, factsOfReceipt, outcomeOf } from "./wording";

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
  open: ["sync", "charts.blue"],
  answered: ["reply", "charts.green"],
  finished: ["check", "charts.green"],
  interrupted: ["error", "charts.red"],
  exited: ["error", "charts.red"],
  goal: ["organization"],
  remark: ["info"],
  needs_decision: ["warning"],
  stale_claims: ["history"],
  without_claim: ["dash"],
};

const ROLLUP = [
  ["needs_decision", "Needs a decision"],
  ["stale_claims", "Stale claims"],
  ["without_claim", "Without a claim"],
] as const;

export class Item extends vscode.TreeItem {
  target?: Target;
  children?: Item[];

  constructor(label: string, state: string, facts: string[]) {
    super(label);
    const [icon, colour] = ICONS[state] ?? ["circle-outline"];
    this.iconPath = new vscode.ThemeIcon(icon, colour ? new vscode.ThemeColor(colour) : undefined);
    this.description = facts.join(" · ");
    this.tooltip = [label, ...facts].join("\n");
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

  getChildren(parent?: Item): Item[] {
    return parent ? (parent.children ?? []) : this.items;
  }
}

function rollupItems({ rows, rollup }: Packet): Item[] {
  // On a goal that tracks no work, nobody lacks a claim.
  const lists = ROLLUP.filter(([key]) => key !== "without_claim" || rows.some((row) => row.work));
  return lists.flatMap(([key, label]) =>
    rollup?.counts[key]
      ? [new Item(`${label} (${rollup.counts[key]})`, key, [rollup[key].join(", ")])]
      : [],
  );
}

export function agentItems({ site, packet, receipts }: Finding): Item[] {
  if (!packet) return [];
  const isLive = receipts !== undefined;
  const ofRow = (row: Row) => {
    const state = row.presence?.liveness ?? (row.stopped?.crashed ? "exited" : "");
    const item = new Item(row.agent_id, state, factsOfAgent(row, isLive));
    if (!isLive || !row.registered) return item;
    const target = targetOf(site, packet, row);
    return Object.assign(item, {
      id: `${target.goal}/${target.agent}`,
      target,
      contextValue: row.presence ? "peerage.running" : "peerage.stopped",
      command: { command: "peerage.goToAgent", title: "Go to Agent", arguments: [{ target }] },
    });
  };
  return [...packet.rows.map(ofRow), ...rollupItems(packet)];
}

/** For a workspace with several goals: one of them, with its agents under it. */
export function goalItem(finding: Finding): Item {
  const { site, packet, remark } = finding;
  const folder = basename(site.folder ?? "");
  const label = packet?.goal_id ?? site.goal ?? folder;
  return Object.assign(new Item(label, "goal", label === folder ? [] : [folder]), {
    collapsibleState: vscode.TreeItemCollapsibleState.Expanded,
    children: [...(remark ? [new Item(remark, "remark", [])] : []), ...agentItems(finding)],
  });
}

/** The newest first. */
export function receiptItems(receipts: Receipt[]): Item[] {
  const ofReceipt = (receipt: Receipt) => {
    const { message_id, from, to, state, explanation, body } = receipt;
    const item = new Item(`${from} → ${to}`, outcomeOf(receipt), factsOfReceipt(receipt));
    return Object.assign(item, { tooltip: `${message_id}: ${explanation ?? state}\n\n${body}` });
  };
  // A message between two goals is in the log of each.
  const unique = [...new Map(receipts.map((it) => [it.message_id, it])).values()];
  const byAge = (one: Receipt, other: Receipt) => one.accepted_at.localeCompare(other.accepted_at);
  return unique.sort(byAge).map(ofReceipt).reverse();
}
