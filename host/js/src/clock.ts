import type { Instant } from "./index.js";

/** Time as a driver sees it. A test can give it one of its own. */
export interface Clock {
  now(): Instant;
  /** Calls `wake` at that monotonic time, unless the function that it returns is called first. */
  wakeAt(monotonicMs: bigint, wake: () => void): () => void;
}

/** The longest delay that a timer takes. */
const MAX_DELAY_MS = 2 ** 31 - 1;

export const SYSTEM_CLOCK: Clock = {
  now: () => ({ monotonicMs: BigInt(Math.floor(performance.now())), wallMs: BigInt(Date.now()) }),
  wakeAt(monotonicMs, wake) {
    const delay = Number(monotonicMs - this.now().monotonicMs);
    const timer = setTimeout(wake, Math.min(Math.max(delay, 0), MAX_DELAY_MS));
    return () => clearTimeout(timer);
  },
};
