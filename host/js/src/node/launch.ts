// Asking the `peerage` command how to start an agent.
import { execFile } from "node:child_process";

import type { Address } from "../index.js";
import { checked } from "../values.js";
import { type HostCommand, refusal } from "./pipe.js";

type Environment = Record<string, string | undefined>;

/** How an agent is going to be started. */
export interface LaunchOptions {
  /** Its profile. By default that is guessed from the command. */
  kind?: string;
  /** Its working folder; by default the host's. */
  folder?: string;
  /** Variables on top of the host's own. */
  environment?: Record<string, string>;
  /** Give it no tools and no hooks. Its commands still reach the host. */
  bare?: boolean;
}

/** What to start in place of an agent's own command. The process becomes the agent once it is bound. */
export interface Launch {
  /** The profile to bind it with, if one describes it. */
  kind?: string;
  /** The program and its arguments. */
  command: string[];
  /** Variables to set on top of the host's own. */
  environment: Record<string, string>;
  /** The files that were written for it, which it must be able to read. */
  files: string[];
  /** What it has to do without, and why. */
  warnings: string[];
}

type Printed = Launch | { error_code: string; reason: string };

function printed(host: HostCommand, words: string[], cwd?: string, env?: Environment) {
  return new Promise<Printed>((resolve, reject) =>
    execFile(host.program, words, { cwd, env, maxBuffer: Infinity }, (error, output, errors) => {
      try {
        resolve(JSON.parse(output) as Printed);
      } catch {
        reject(host.notRun(errors || (error?.message ?? "it printed nothing")));
      }
    }),
  );
}

export async function launch(
  host: HostCommand,
  address: Address,
  words: string[],
  options: LaunchOptions,
): Promise<Launch> {
  const { goal, agent } = checked(address, "address", "launch: agent");
  const flags = [`--agent=${goal}/${agent}`];
  if (options.kind) flags.push(`--kind=${options.kind}`);
  if (options.bare) flags.push("--bare");
  const all = host.words(
    "launch",
    ...flags,
    "--",
    ...checked(words, "list<string>", "launch: command"),
  );
  const answer = await printed(host, all, options.folder, {
    ...process.env,
    ...options.environment,
  });
  if ("error_code" in answer) throw refusal(answer.error_code, answer.reason);
  const { kind, command, files, warnings } = answer;
  const environment = { ...options.environment, ...answer.environment };
  return { kind: kind ?? undefined, command, environment, files, warnings };
}
