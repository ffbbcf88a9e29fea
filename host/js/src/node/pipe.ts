// A running gateway, and the lines of JSON to and from it (docs/gateway.md).
import { spawn } from "node:child_process";
import { basename, resolve } from "node:path";

import { problemOf } from "../component.js";
import type { Problem } from "../index.js";

const VERSION = 1;

export interface GatewayOptions {
  /** A folder that no other host and no daemon uses. Agents find a restarted host there again. */
  folder: string;
  /** The `peerage` command; by default the one on the `PATH`. */
  program?: string;
}

export interface Question {
  id: number;
  method: string;
  params: Record<string, unknown>;
}

interface Answer {
  id: number;
  ok?: unknown;
  problem?: Problem;
}

export function refusal(code: string, reason: string): Error {
  return Object.assign(new Error(reason), { payload: { code, reason, details: [] } });
}

/** The `peerage host` commands for one folder. */
export class HostCommand {
  readonly program: string;
  private readonly folder: string;

  constructor({ folder, program = "peerage" }: GatewayOptions) {
    if (typeof folder !== "string" || !folder)
      throw new TypeError("folder must be the path of a folder for this host alone");
    this.program = basename(program) === program ? program : resolve(program);
    this.folder = resolve(folder);
  }

  words(step: string, ...rest: string[]): string[] {
    return ["--format", "json", "host", step, this.folder, ...rest];
  }

  notRun(cause: string): Error {
    const advice =
      "install the `peerage` command of this library's release, or give its path as `program`";
    return refusal("gateway_failed", `\`${this.program} host\` did not run: ${cause}; ${advice}`);
  }
}

export class Pipe {
  /** Resolves once the gateway listens. */
  readonly opened: Promise<void>;
  readonly ended: Promise<void>;
  private readonly child;
  private readonly awaited = new Map<number, (answer: Omit<Answer, "id">) => void>();
  private lastId = 0;
  private hasEnded = false;

  constructor(
    command: HostCommand,
    private readonly consider: (question: Question) => Promise<unknown>,
  ) {
    const words = command.words("serve", `--protocol=${VERSION}`);
    const child = (this.child = spawn(command.program, words, {
      stdio: ["pipe", "pipe", "ignore"],
    }));
    // Its end is noticed on its output.
    child.stdin.on("error", () => {});
    this.ended = new Promise((resolve) => child.on("close", () => resolve(this.end())));
    this.opened = new Promise((resolve, reject) => {
      const failed = () => reject(command.notRun("it is no gateway"));
      child.on("error", (error) => reject(command.notRun(error.message)));
      child.on("close", failed);
      let rest = "";
      child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
        const lines = chunk.split("\n");
        lines[0] = rest + lines[0];
        rest = lines.pop() ?? "";
        for (const line of lines.map(parsed)) {
          if (!line) failed();
          else if ("id" in line) this.take(line);
          else if (line.problem) reject(refusal(line.problem.code, line.problem.reason));
          else resolve();
        }
      });
    });
  }

  async ask(method: string, params: object): Promise<unknown> {
    const { ok, problem } = await new Promise<Omit<Answer, "id">>((resolve) => {
      this.awaited.set(++this.lastId, resolve);
      if (this.hasEnded) this.end();
      else this.write({ id: this.lastId, method, params });
    });
    if (problem) throw refusal(problem.code, problem.reason);
    return ok;
  }

  /** The gateway ends with its input. */
  close(): void {
    this.child.stdin.end();
  }

  private take(line: Question | Answer): void {
    const { id } = line;
    if (!("method" in line)) {
      this.awaited.get(id)?.(line);
      return void this.awaited.delete(id);
    }
    const failure = (error: unknown) => ({
      code: "host_failed",
      reason: String(error),
      details: [],
    });
    this.consider(line).then(
      (ok) => this.write({ id, ok: ok ?? null }),
      (error: unknown) => this.write({ id, problem: problemOf(error) ?? failure(error) }),
    );
  }

  private write(line: Question | Answer | object): void {
    if (this.child.stdin.writable) this.child.stdin.write(`${JSON.stringify(line)}\n`);
  }

  private end(): void {
    this.hasEnded = true;
    const problem = { code: "gateway_failed", reason: "the gateway has ended", details: [] };
    for (const settle of this.awaited.values()) settle({ problem });
    this.awaited.clear();
  }
}

function parsed(line: string): Question | Answer | { problem?: Problem } | undefined {
  try {
    const value: unknown = JSON.parse(line);
    return typeof value === "object" && value ? value : undefined;
  } catch {
    return undefined;
  }
}
