import type { Caller, ChangePage, PresenceChange, Receipt } from "./index.js";

/** What a listener of each kind is given. */
export interface Changes {
  /** An agent has started, changed its liveness, or ended. */
  presence: PresenceChange;
  /** A message is new, or has another state, reason or ending. */
  receipt: Receipt;
}

export interface ListenerOptions {
  /** Whose view it is. By default the operator's, of all goals. */
  caller?: Caller;
  /** Gets what the listener throws, and a refusal, which ends the listening. By default they are thrown on. */
  onError?(error: unknown): void;
}

/** Turns each page into changes. A snapshot stands for all before it, so whom it lacks has ended. */
export class PageReader {
  private readonly running = new Map<string, PresenceChange>();

  receipt(page: ChangePage): Receipt[] {
    return page.receipts;
  }

  presence({ presences, isSnapshot }: ChangePage): PresenceChange[] {
    const key = ({ agent }: PresenceChange) => `${agent.goal}\n${agent.agent}`;
    const listed = new Set(presences.map(key));
    const lacking = isSnapshot
      ? [...this.running.values()].filter((it) => !listed.has(key(it)))
      : [];
    const changes: PresenceChange[] = [...lacking.map(({ agent }) => ({ agent })), ...presences];
    for (const change of changes) {
      if (change.presence) this.running.set(key(change), change);
      else this.running.delete(key(change));
    }
    return changes;
  }
}
