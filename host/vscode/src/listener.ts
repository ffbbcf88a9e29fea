/** The socket by which `peerage focus` asks this window for a terminal. It lies beside the daemon's. */

import { existsSync, rmSync } from "node:fs";
import { type Server, type Socket, createServer } from "node:net";
import { dirname, join } from "node:path";

const MAX_REQUEST_CHARACTERS = 1 << 16;
const IDLE_MS = 10_000;

/** The processes that a request names, or none if it is not understood. */
function pidsOf(line: string): number[] {
  try {
    const { version, focus } = JSON.parse(line) as { version: number; focus: { pids: unknown[] } };
    return version === 1 ? focus.pids.filter((pid) => typeof pid === "number") : [];
  } catch {
    return [];
  }
}

export class Listener {
  private server?: Server;
  private path = "";

  /** `show` brings up the terminal that has one of these processes, and says whether there is one. */
  constructor(private readonly show: (pids: number[]) => Promise<boolean>) {}

  /** Listens, unless it does so already. Someone may have removed the folder since. */
  ensure(daemonSocket: string): void {
    const path = join(dirname(daemonSocket), `vscode-${process.pid}.sock`);
    if (path === this.path && existsSync(path)) return;
    this.dispose();
    rmSync(path, { force: true });
    this.path = path;
    // After a failure there is no file, so the next call tries again.
    this.server = createServer({ allowHalfOpen: true }, (connection) => this.answer(connection))
      .on("error", () => {})
      .listen(path);
  }

  /** Node removes the file. */
  dispose(): void {
    this.server?.close();
    this.server = undefined;
    this.path = "";
  }

  private answer(connection: Socket): void {
    let request = "";
    const read = (chunk: string) => {
      request += chunk;
      if (!request.includes("\n") && request.length < MAX_REQUEST_CHARACTERS) return;
      connection.off("data", read);
      const pids = pidsOf(request.split("\n")[0]);
      void (pids.length ? this.show(pids) : Promise.resolve(false)).then((found) =>
        connection.end(`${JSON.stringify({ found })}\n`),
      );
    };
    connection.setEncoding("utf8").setTimeout(IDLE_MS, () => connection.destroy());
    connection.on("data", read).on("error", () => {});
  }
}
