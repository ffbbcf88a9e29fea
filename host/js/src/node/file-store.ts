import * as fs from "node:fs";
import { join } from "node:path";

import type { Change, Entry, Range, Store } from "../index.js";
import { own } from "./owner.js";

const HEADER = '{"format":"peerage-records","version":1}\n';
/** The file is written anew once it is twice the size of its records, and this much more. */
const SLACK_BYTES = 1 << 20;

type Commit = [key: string, value: string | null][];

const lineOf = (commit: Commit) => Buffer.from(`${JSON.stringify(commit)}\n`);

function commitOf(line: Buffer): Commit | undefined {
  try {
    const commit: unknown = JSON.parse(line.toString());
    return Array.isArray(commit) && commit.every(Array.isArray) ? (commit as Commit) : undefined;
  } catch {
    return undefined;
  }
}

function synced(path: string, flags: string, write?: (file: number) => void): void {
  const file = fs.openSync(path, flags, 0o600);
  try {
    write?.(file);
    fs.fsyncSync(file);
  } finally {
    fs.closeSync(file);
  }
}

/** A store that outlasts a crash: a file with one line for each commit, and a copy in memory. */
export class FileStore implements Store {
  private readonly records = new Map<string, string>();
  private keys: string[] = [];
  private readonly path: string;
  private readonly release: () => void;
  private file?: number;
  private bytes = 0;
  private rewriteAt = 0;

  /** Makes the folder if need be. It throws if another store has it open. */
  constructor(private readonly folder: string) {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.path = join(folder, "records.jsonl");
    this.release = own(folder);
    try {
      if (fs.existsSync(this.path)) this.load();
      this.rewrite();
    } catch (error) {
      this.release();
      throw error;
    }
  }

  commit(changes: Change[]): void {
    this.opened();
    if (this.bytes > this.rewriteAt) this.rewrite();
    const commit: Commit = changes.map(({ key, value }) => [key, value ?? null]);
    this.append(lineOf(commit));
    for (const [key, value] of commit) {
      if (value === null) {
        if (this.records.delete(key)) this.keys.splice(this.placeOf(key), 1);
      } else {
        if (!this.records.has(key)) this.keys.splice(this.placeOf(key), 0, key);
        this.records.set(key, value);
      }
    }
  }

  fetch(keys: string[]): Entry[] {
    this.opened();
    return keys.flatMap((key) => {
      const value = this.records.get(key);
      return value === undefined ? [] : [{ key, value }];
    });
  }

  scan({ start, end, limit, reverse }: Range): Entry[] {
    const [from, to] = [this.placeOf(start), this.placeOf(end)];
    return this.fetch(
      reverse
        ? this.keys.slice(Math.max(from, to - limit), to).reverse()
        : this.keys.slice(from, Math.min(to, from + limit)),
    );
  }

  /** Lets another store open the folder. Nothing is lost without it. */
  close(): void {
    if (this.file === undefined) return;
    fs.closeSync(this.file);
    this.file = undefined;
    this.release();
  }

  private opened(): number {
    if (this.file === undefined) throw new Error(`${this.path} is closed; open the store again`);
    return this.file;
  }

  /** The place of the first key that is not before this one. */
  private placeOf(key: string): number {
    let [low, high] = [0, this.keys.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.keys[middle] < key) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  private append(line: Buffer): void {
    const file = this.opened();
    try {
      fs.writeFileSync(file, line);
      fs.fdatasyncSync(file);
      this.bytes += line.length;
    } catch (error) {
      this.orClose(() => {
        fs.ftruncateSync(file, this.bytes);
        fs.fdatasyncSync(file);
      });
      throw error;
    }
  }

  /** After this fails the file may differ from the copy in memory, which must answer no more. */
  private orClose(act: () => void): void {
    try {
      act();
    } catch (error) {
      this.close();
      throw error;
    }
  }

  private load(): void {
    const content = fs.readFileSync(this.path);
    const unreadable = (why: string) =>
      new Error(`${this.path} ${why}; restore it, or move it aside to start with no messages`);
    if (content.toString("utf8", 0, HEADER.length) !== HEADER)
      throw unreadable("is no store of this release's");
    for (let at = HEADER.length, end; (end = content.indexOf("\n", at) + 1) > 0; at = end) {
      const commit = commitOf(content.subarray(at, end));
      // A crash can spoil only the last line, whose commit was never acknowledged.
      if (!commit && end < content.length) throw unreadable(`is damaged at byte ${at}`);
      for (const [key, value] of commit ?? []) {
        if (value === null) this.records.delete(key);
        else this.records.set(key, value);
      }
    }
    this.keys = [...this.records.keys()].sort();
  }

  /** Replaces the file, in one step, with one that has only the records of now. */
  private rewrite(): void {
    const fresh = `${this.path}.new`;
    synced(fresh, "w", (file) => {
      fs.writeFileSync(file, HEADER);
      for (const record of this.records) fs.writeFileSync(file, lineOf([record]));
    });
    fs.renameSync(fresh, this.path);
    this.orClose(() => {
      synced(this.folder, "r");
      const former = this.file;
      this.file = fs.openSync(this.path, "a");
      if (former !== undefined) fs.closeSync(former);
      this.bytes = fs.fstatSync(this.file).size;
      this.rewriteAt = 2 * this.bytes + SLACK_BYTES;
    });
  }
}
