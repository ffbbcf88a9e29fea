import type { Change, Entry, Range } from "./index.js";

/** An ordered map from keys to values. */
export interface Store {
  /** Applies all the changes durably, or throws. */
  commit(changes: Change[]): void | Promise<void>;
  fetch(keys: string[]): Entry[] | Promise<Entry[]>;
  scan(range: Range): Entry[] | Promise<Entry[]>;
}

/** A store that lasts as long as the object does. */
export class MemoryStore implements Store {
  private readonly records = new Map<string, string>();

  commit(changes: Change[]): void {
    for (const { key, value } of changes) {
      if (value === undefined) this.records.delete(key);
      else this.records.set(key, value);
    }
  }

  fetch(keys: string[]): Entry[] {
    return keys.flatMap((key) => {
      const value = this.records.get(key);
      return value === undefined ? [] : [{ key, value }];
    });
  }

  scan({ start, end, limit, reverse }: Range): Entry[] {
    const keys = [...this.records.keys()].filter((key) => start <= key && key < end).sort();
    return this.fetch((reverse ? keys.reverse() : keys).slice(0, limit));
  }
}
