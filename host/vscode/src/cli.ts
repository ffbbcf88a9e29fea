/** Runs the peerage command. The daemon behind it has the one store and the one queue. */

import { execFile } from "node:child_process";
import * as vscode from "vscode";

import type { Refusal } from "./documents";

export const NO_COMMAND = "no_command";

export function setting(name: "command" | "goalId" | "registryFile"): string {
  return vscode.workspace.getConfiguration("peerage").get(name, "");
}

export function folder(): string | undefined {
  return vscode.workspace.workspaceFolders?.[0]?.uri.fsPath;
}

export function forGoal(goal: string | undefined): string[] {
  return goal ? [`--goal-id=${goal}`] : [];
}

export function call<T>(args: string[], input = ""): Promise<T | Refusal> {
  return new Promise((resolve) => {
    const options = { cwd: folder(), maxBuffer: 64 << 20 };
    const child = execFile(
      setting("command"),
      ["--format=json", ...args],
      options,
      (error, output, errors) => {
        try {
          resolve(JSON.parse(output) as T | Refusal);
        } catch {
          const missing = "The peerage command was not found. Install it, or set peerage.command.";
          if (error?.code === "ENOENT")
            resolve({ ok: false, error_code: NO_COMMAND, reason: missing });
          else
            resolve({ ok: false, error_code: "command_failed", reason: errors || String(error) });
        }
      },
    );
    child.stdin?.on("error", () => {}).end(input);
  });
}
