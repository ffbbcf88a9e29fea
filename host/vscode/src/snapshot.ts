/** Lists a registry file with the component itself, in the extension host. */

import { constants, open, readFile } from "node:fs/promises";
import { join } from "node:path";
import { OPERATOR, Peerage, problemOf } from "peerage";

import type { Packet, Refusal } from "./documents";

/** One more than the component takes, so that the component refuses it. */
const MAX_BYTES = (64 << 20) + 1;

export class Snapshot {
  private peerage?: Promise<Peerage>;
  private stamp = "";

  constructor(
    private readonly wasmFolder: string,
    readonly path: string,
  ) {}

  async list(goal?: string): Promise<Packet | Refusal> {
    const compile = async (file: string) =>
      WebAssembly.compile(await readFile(join(this.wasmFolder, file)));
    const peerage = await (this.peerage ??= Peerage.create(compile));
    try {
      await this.load(peerage);
    } catch (error) {
      // The component keeps the last good snapshot, and its packet says why.
      if (!problemOf(error)) {
        peerage.registry.markUnreadable(this.path, (error as Error).message);
        this.stamp = "";
      }
    }
    return JSON.parse(
      peerage.directory({ ...OPERATOR, goal: goal || undefined }, { size: 1000 }),
    ) as Packet | Refusal;
  }

  private async load(peerage: Peerage): Promise<void> {
    // Opening a named pipe would otherwise wait for a writer, and no view would be renewed.
    const file = await open(this.path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      const { size, ctimeMs } = await file.stat();
      const stamp = [size, ctimeMs].join();
      if (stamp === this.stamp) return;
      const { buffer, bytesRead } = await file.read(Buffer.alloc(Math.min(size, MAX_BYTES)));
      this.stamp = stamp;
      peerage.load(this.path, buffer.subarray(0, bytesRead));
    } finally {
      await file.close();
    }
  }
}
