/** A notice for each agent that needs a person, for as long as that is so. */

import * as vscode from "vscode";

import type { Target } from "./cli";
import type { Receipt, Row } from "./documents";
import { unlinked } from "./wording";

export interface Sighting {
  target: Target;
  row: Row;
  /** Of the messages to it. */
  receipts: Receipt[];
}

function keyOf({ goal, agent }: Target): string {
  return `${goal}/${agent}`;
}

function link(label: string, command: string, target: Target): string {
  const query = encodeURIComponent(JSON.stringify([{ target }]));
  return `[${label}](command:${command}?${query.replaceAll("(", "%28").replaceAll(")", "%29")})`;
}

export class Notices {
  private readonly openedAt = Date.now();
  private readonly raised = new Map<string, { title: string; close(): void }>();

  update(sightings: Sighting[]): void {
    const titles = new Map(sightings.map((it) => [keyOf(it.target), this.titleFor(it)]));
    for (const [key, { title, close }] of this.raised)
      if (titles.get(key) !== title) {
        close();
        this.raised.delete(key);
      }
    for (const [key, title] of titles) if (title && !this.raised.has(key)) this.raise(key, title);
  }

  /** It is not raised again until there is something new to say of the agent. */
  dismiss(target: Target): void {
    this.raised.get(keyOf(target))?.close();
  }

  dispose(): void {
    this.update([]);
  }

  /** The links come before the details, which the editor cuts. */
  private titleFor({ target, row, receipts }: Sighting): string | undefined {
    const say = (news: string, action: string, details = "") =>
      [
        `${unlinked(`${target.agent} ${news}`)}. ${action}`,
        link("Dismiss", "peerage.dismissNotice", target),
        unlinked(details),
      ]
        .filter(Boolean)
        .join(" · ");
    const { presence, stopped, dialog } = row;
    const show = link("Show terminal", "peerage.goToAgent", target);
    if (presence?.liveness === "blocked") return say("is at a dialog", show, dialog);
    // In a few rows, a paste pushes the top of the input off the screen.
    if (receipts.some((it) => it.state === "not_submitted" && it.reason === "unknown_screen"))
      return say("may need a larger terminal", show, "a pasted message waits for its Enter");
    // An earlier crash is in the view. The packet's times are in whole seconds.
    if (!presence && stopped?.crashed && Date.parse(stopped.at) > this.openedAt - 1000)
      return say(stopped.how, link("Start it", "peerage.startThisAgent", target));
    return undefined;
  }

  /** A notice of progress is the only kind that an extension can take down. */
  private raise(key: string, title: string): void {
    const closed = new Promise<void>((close) => this.raised.set(key, { title, close }));
    void vscode.window.withProgress(
      { location: vscode.ProgressLocation.Notification, title },
      (bar) => {
        bar.report({ increment: 100 });
        return closed;
      },
    );
  }
}
