/** What the views say of agents and messages. All of it is plain text. */

import type { Receipt, Row } from "./documents";

export function words(code: string): string {
  return code.replaceAll("_", " ");
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** A notification would turn `[text](command:…)` in someone's words into a link. */
export function unlinked(text: string): string {
  return text.replaceAll("](", "] (");
}

function present(parts: (string | false | null | undefined)[]): string[] {
  return parts.filter((part): part is string => Boolean(part));
}

export function stateOf(row: Row): string {
  return row.registered ? (row.presence?.liveness ?? "not running") : "not registered";
}

/** In whole minutes at the finest, since every change of a row closes its tooltip. */
function age(time: string, now: number): string {
  const minutes = Math.floor((now - Date.parse(time)) / 60_000);
  if (minutes < 60) return minutes < 1 ? "<1m" : `${minutes}m`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h` : `${Math.floor(minutes / (24 * 60))}d`;
}

function condition(row: Row, now: number): string {
  const { presence, stopped, state_since } = row;
  if (!presence && stopped) return `${stopped.how}, ${age(stopped.at, now)} ago`;
  return presence && state_since ? `${stateOf(row)} ${age(state_since, now)}` : stateOf(row);
}

/** The most pressing first, since the view is narrow. With no daemon, nobody's state is known. */
export function factsOfAgent(row: Row, isLive: boolean, now = Date.now()): string[] {
  const { dialog, request, work, about, decision, branch, messages } = row;
  return present([
    (isLive || !row.registered) && condition(row, now),
    dialog,
    messages?.held_reason && `${messages.waiting} waiting: ${words(messages.held_reason)}`,
    !!messages?.unconfirmed && `${messages.unconfirmed} unconfirmed`,
    request && `for ${request.from}: ${request.text}`,
    work ? (work.title ?? work.todo_id) : about,
    decision && `needs a decision: ${decision}`,
    branch && `on ${branch}`,
  ]);
}

/** A request that has arrived is `open` until it has an ending. */
export function outcomeOf({ state, request, ending }: Receipt): string {
  return ending ?? (request && (state === "active" || state === "read") ? "open" : state);
}

export function factsOfReceipt(receipt: Receipt): string[] {
  const { state, reason, body } = receipt;
  const isHeld = state === "queued" || state === "not_submitted";
  return present([
    words(outcomeOf(receipt)),
    isHeld && reason && words(reason),
    body.split("\n")[0],
  ]);
}
