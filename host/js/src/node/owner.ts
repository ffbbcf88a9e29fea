// One process at a time has a store's folder. Node has no file locks, so each leaves its name there.
import { existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { statusOf } from "../xterm/process.js";

/** Nothing if no process has the pid. The start time, where it is known, tells a later one apart. */
function nameOf(pid: number): string | undefined {
  if (existsSync("/proc/self/stat")) {
    const status = statusOf(pid);
    return status && `owner-${pid}-${status.started}`;
  }
  try {
    process.kill(pid, 0);
  } catch {
    return undefined;
  }
  return `owner-${pid}`;
}

/** Returns what gives the folder up. Of two processes that come at once, neither may get it. */
export function own(folder: string): () => void {
  const inUse = (name: string) =>
    new Error(`the store is in use, as ${join(folder, name)} says; close it there first`);
  const ownName = String(nameOf(process.pid));
  const remove = (name: string) => rmSync(join(folder, name), { force: true });
  if (existsSync(join(folder, ownName))) throw inUse(ownName);
  writeFileSync(join(folder, ownName), "");
  for (const name of readdirSync(folder).filter((it) => /^owner-\d+/.test(it) && it !== ownName)) {
    const isAlive = nameOf(Number(name.split("-")[1])) === name;
    remove(isAlive ? ownName : name);
    if (isAlive) throw inUse(name);
  }
  return () => remove(ownName);
}
