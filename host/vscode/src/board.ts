/** Keeps the views and the notices in step with the registry files and the daemon. */

import { targetOf } from "./cli";
import { Listener } from "./listener";
import { Notices, type Sighting } from "./notices";
import { type Finding, type Survey, distinct } from "./survey";
import { showTerminalOf } from "./terminals";
import { List, agentItems, goalItem, receiptItems } from "./trees";
import { projects } from "./workspace";

const REFRESH_MS = 2000;

function sightings({ site, packet, receipts = [] }: Finding): Sighting[] {
  if (!packet) return [];
  return packet.rows.map((row) => ({
    row,
    target: targetOf(site, packet, row),
    receipts: receipts.filter(({ to }) => to === row.agent_id),
  }));
}

export class Board {
  readonly notices = new Notices();
  private readonly agents = new List("peerage.agents");
  private readonly receipts = new List("peerage.receipts");
  private readonly listener = new Listener(showTerminalOf);
  private timer?: NodeJS.Timeout;
  private isDisposed = false;

  constructor(private readonly survey: Survey) {
    void this.follow();
  }

  /** What is there now. A command may come before the first refresh, or after a change of settings. */
  findings(): Promise<Finding[]> {
    return this.survey.take(projects());
  }

  dispose(): void {
    this.isDisposed = true;
    clearTimeout(this.timer);
    for (const part of [this.agents.view, this.receipts.view, this.notices, this.listener])
      part.dispose();
  }

  private async follow(): Promise<void> {
    try {
      const goals = distinct(await this.findings());
      if (this.isDisposed) return;
      if (this.survey.daemonSocket) this.listener.ensure(this.survey.daemonSocket);
      this.show(goals);
    } catch (error) {
      this.agents.show([], String(error));
    }
    if (!this.isDisposed) this.timer = setTimeout(() => void this.follow(), REFRESH_MS);
  }

  private show(goals: Finding[]): void {
    const only = goals.length === 1 ? goals[0] : undefined;
    this.agents.view.description = only?.packet?.goal_id;
    this.agents.show(only ? agentItems(only) : goals.map(goalItem), only?.remark);

    const isLive = goals.some((goal) => goal.receipts);
    const items = receiptItems(goals.flatMap((goal) => goal.receipts ?? []));
    const empty = isLive ? "No messages yet." : "Messages show here once an agent has started.";
    this.receipts.show(items, items.length ? undefined : empty);

    const seen = goals.flatMap(sightings);
    const blocked = seen.filter(({ row }) => row.presence?.liveness === "blocked");
    this.agents.view.badge = { value: blocked.length, tooltip: "Agents at a dialog" };
    this.notices.update(seen);
  }
}
