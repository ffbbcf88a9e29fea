/** The parts of peerage's JSON documents that the extension uses. */

export interface Refusal {
  ok: false;
  error_code: string;
  reason: string;
}

export interface Row {
  agent_id: string;
  registered: boolean;
  about?: string;
  kind?: string;
  branch?: string | null;
  state_since?: string;
  dialog?: string;
  request?: { from: string; text: string };
  stopped?: { at: string; how: string; crashed: boolean; folder?: string };
  decision?: string;
  work: { todo_id: string; todo_status: string; title?: string } | null;
  presence?: { liveness: string; provider: string };
  messages?: { waiting: number; held_reason: string | null; unconfirmed: number };
}

export interface Packet {
  ok: true;
  goal_id: string;
  rows: Row[];
  next_cursor: string | null;
  scope: { gaps: { reason: string }[] };
  presence_coverage: { state: string };
  rollup?: Record<"needs_decision" | "stale_claims" | "without_claim", string[]> & {
    counts: Record<string, number>;
  };
  registry?: { reason?: string };
}

export interface Receipt {
  ok: boolean;
  message_id: string;
  state: string;
  from: string;
  to: string;
  reason: string | null;
  explanation: string | null;
  body: string;
  repeat: boolean;
  accepted_at: string;
  request?: true;
  ending?: string | null;
}

/** What `explain` says of an agent. */
export interface Explanation {
  ok: true;
  pid: number | null;
  presence: { provider: string } | null;
}
