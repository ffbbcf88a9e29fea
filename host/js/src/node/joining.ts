// What a host says when it joins a daemon, and how it learns that the link has ended.
import type { Problem } from "../index.js";

export interface JoinOptions {
  /** What people see as the machine of this host's agents: 1 to 63 letters, digits, `.`, `_` or `-`. */
  name: string;
  /** By default, the one that a command in the host's working folder would take. */
  goal?: string;
  /** The daemon's home. By default, the one that a command would use. */
  home?: string;
}

interface End {
  cause: Promise<Problem>;
  settle(cause: Problem): void;
  hasCome?: boolean;
}

/** The end of each joined goal's link. */
export class LinkEnds {
  private readonly byGoal = new Map<string, End>();

  of(goal: string): Promise<Problem> {
    return this.end(goal).cause;
  }

  note(goal: string, cause: Problem): void {
    Object.assign(this.end(goal), { hasCome: true }).settle(cause);
  }

  /** The goal has been joined anew. */
  renew(goal: string): void {
    if (this.end(goal).hasCome) this.byGoal.delete(goal);
  }

  private end(goal: string): End {
    let end = this.byGoal.get(goal);
    if (!end) {
      let settle!: End["settle"];
      const cause = new Promise<Problem>((resolve) => (settle = resolve));
      this.byGoal.set(goal, (end = { cause, settle }));
    }
    return end;
  }
}
