/** Start Agent. */

import { basename } from "node:path";
import * as vscode from "vscode";

import { type Target, call, targetOf } from "./cli";
import type { Packet, Refusal } from "./documents";
import { complain, pickOrType } from "./prompts";
import { type Finding, LIST } from "./survey";
import type { Choice } from "./targets";
import { openAgentTerminal } from "./terminals";

const KINDS = ["codex", "claude", "gemini", "opencode", "pi"];
/** These come after `OTHER`, which would otherwise be out of sight. */
const MORE_KINDS = "aider cline cn copilot crush goose kilo kimi omp openhands qwen vibe".split(
  " ",
);
const OTHER = "Another command…";
const GUESS = "Tell from the command";

async function chooseProject(findings: Finding[]): Promise<Finding | undefined> {
  if (findings.length === 1) return findings[0];
  const items = findings.map((finding) => ({
    label: basename(finding.site.folder ?? ""),
    description: finding.site.folder,
    finding,
  }));
  const options = { placeHolder: "The folder to start it in", ignoreFocusOut: true };
  return (await vscode.window.showQuickPick(items, options))?.finding;
}

/** The goal's agents, once the daemon follows the registry file that is on show. */
async function listFollowed({ site, unfollowed }: Finding): Promise<Packet | Refusal> {
  const packet = await call<Packet>(site, LIST);
  // Only now is the daemon sure to run. A goal that it has must not be taken from its registry.
  if (packet.ok || !unfollowed) return packet;
  const followed = await call<{ ok: true }>(site, ["init", `--registry=${unfollowed}`]);
  return followed.ok ? call<Packet>(site, LIST) : followed;
}

function stoppedAgents({ site }: Finding, packet: Packet): Choice[] {
  return packet.rows
    .filter((row) => row.registered && !row.presence)
    .map((row) => ({
      label: row.agent_id,
      description: [packet.goal_id, row.about].filter(Boolean).join(" · "),
      target: targetOf(site, packet, row),
    }));
}

async function chooseAgent(findings: Finding[]): Promise<Target | undefined> {
  const finding = await chooseProject(findings);
  if (!finding) return undefined;
  const packet = await listFollowed(finding);
  // Where the folder has no goal yet, `run --register` makes one.
  if (!packet.ok && (finding.unfollowed || !packet.error_code.startsWith("goal_"))) {
    void complain(packet.reason);
    return undefined;
  }
  const chosen = await pickOrType<Choice>(
    "The agent's name: choose one, or type a new one",
    packet.ok ? stoppedAgents(finding, packet) : [],
    (agent) => ({ label: agent, description: "a new agent", target: { ...finding.site, agent } }),
  );
  return chosen?.target;
}

async function chooseCommand(): Promise<{ command: string; kind?: string } | undefined> {
  const ignoreFocusOut = true;
  const placeHolder = "The agent's program";
  const program = await vscode.window.showQuickPick([...KINDS, OTHER, ...MORE_KINDS], {
    placeHolder,
    ignoreFocusOut,
  });
  if (program !== OTHER) return program ? { command: program } : undefined;
  const prompt = "The command, as a shell reads it";
  const command = await vscode.window.showInputBox({ prompt, ignoreFocusOut });
  if (!command?.trim()) return undefined;
  const kind = await pickOrType<vscode.QuickPickItem>(
    "Its kind: choose one, or type that of a profile of your own",
    [GUESS, ...KINDS, ...MORE_KINDS].map((label) => ({ label })),
    (label) => ({ label, description: "a profile of your own" }),
  );
  return kind && { command, kind: kind.label === GUESS ? undefined : kind.label };
}

export async function startAgent(findings: Finding[], given?: Target): Promise<void> {
  const target = given ?? (await chooseAgent(findings));
  const chosen = target && (await chooseCommand());
  if (target && chosen) openAgentTerminal(target, chosen.command, chosen.kind);
}
