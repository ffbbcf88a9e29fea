/** The process tree, by which an agent's terminal is told from any other of the same name. */

import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { promisify } from "node:util";

async function parentOf(pid: number): Promise<number> {
  if (process.platform !== "linux")
    return Number((await promisify(execFile)("ps", ["-o", "ppid=", "-p", String(pid)])).stdout);
  const status = await readFile(`/proc/${pid}/status`, "utf8");
  return Number(/^PPid:\s*(\d+)$/m.exec(status)?.[1]);
}

/** A process and those above it, nearest first. */
export async function lineage(pid: number): Promise<number[]> {
  const found: number[] = [];
  // A process that ends meanwhile ends the line.
  for (
    let next = pid;
    next > 1 && !found.includes(next);
    next = await parentOf(next).catch(() => 0)
  )
    found.push(next);
  return found;
}
