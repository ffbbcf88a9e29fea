/** Runs the peerage command. The daemon behind it has the one store and the one queue. */

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";

import type { Packet, Refusal, Row } from "./documents";

export const NO_COMMAND = "no_command";

const MAX_OUTPUT_BYTES = 64 << 20;

/** The peerage command, and the folder and goal to run it for. */
export interface Site {
  program: string;
  folder?: string;
  goal?: string;
}

/** An agent of a site's goal. */
export interface Target extends Site {
  agent: string;
}

/** A stopped agent starts again in its own folder, such as a worktree, if that is still there. */
export function targetOf(site: Site, { goal_id }: Packet, { agent_id, stopped }: Row): Target {
  const folder = stopped?.folder && existsSync(stopped.folder) ? stopped.folder : site.folder;
  return { program: site.program, folder, goal: goal_id, agent: agent_id };
}

export function goalFlag({ goal }: Site): string[] {
  return goal ? [`--goal-id=${goal}`] : [];
}

export function call<T>(site: Site, args: string[], input = ""): Promise<T | Refusal> {
  return new Promise((resolve) => {
    const refuse = (error_code: string, reason: string) =>
      resolve({ ok: false, error_code, reason });
    // Node would report it as a missing program.
    if (site.folder && !existsSync(site.folder))
      return refuse("no_folder", `${site.folder} is gone; remove it from the workspace.`);
    const child = execFile(
      site.program,
      ["--format=json", ...goalFlag(site), ...args],
      { cwd: site.folder, maxBuffer: MAX_OUTPUT_BYTES },
      (error, output, errors) => {
        try {
          const document = JSON.parse(output) as Refusal;
          // The command's own advice is a flag, which nobody can give here.
          if (document.error_code === "goal_ambiguous")
            document.reason += ". Here, set peerage.goalId.";
          resolve(document as T | Refusal);
        } catch {
          if (error?.code !== "ENOENT") return refuse("command_failed", errors || String(error));
          refuse(
            NO_COMMAND,
            "The peerage command was not found. Install it, or set peerage.command.",
          );
        }
      },
    );
    child.stdin?.on("error", () => {}).end(input);
  });
}
