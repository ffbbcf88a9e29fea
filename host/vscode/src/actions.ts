/** The commands. */

import * as vscode from "vscode";

import { call, folder, forGoal, setting } from "./cli";
import { type Packet, type Receipt, type Refusal, words } from "./documents";

const AGENTS = ["codex", "claude", "gemini", "opencode", "pi"];
const OTHER = "Another command…";

/** A notification would turn `[text](command:…)` in someone's words into a link. */
function complain({ reason }: Refusal): void {
  void vscode.window.showErrorMessage(reason.replaceAll("](", "] ("));
}

export async function chooseRegistry(): Promise<void> {
  const [file] =
    (await vscode.window.showOpenDialog({ title: "A peerage registry, or LoopX's status JSON" })) ??
    [];
  if (!file) return;
  const path = vscode.workspace.asRelativePath(file, false);
  await vscode.workspace.getConfiguration("peerage").update("registryFile", path, !folder());
}

/** `follow` is a registry file that the daemon does not know yet. */
export async function startAgent(
  goal: string | undefined,
  follow: string | undefined,
): Promise<void> {
  const ready = await call<{ ok: true }>(
    follow ? ["init", `--registry=${follow}`, ...forGoal(goal)] : ["daemon", "status"],
  );
  if (!ready.ok) return complain(ready);
  const name = await vscode.window.showInputBox({
    prompt: "The agent's name",
    placeHolder: "reviewer",
  });
  const choice =
    name &&
    (await vscode.window.showQuickPick([...AGENTS, OTHER], { placeHolder: "The agent's program" }));
  const command =
    choice === OTHER
      ? await vscode.window.showInputBox({ prompt: "The command, as a shell reads it" })
      : choice;
  if (!name || !command) return;
  // The command is the person's own shell text. All else goes in as arguments, and a failure stays on screen.
  const script = `"$0" "$@" -- ${command} || { printf 'Press Enter to close. '; read -r _; }`;
  const shellArgs = ["-c", script, setting("command"), "run", "--register", ...forGoal(goal), name];
  vscode.window.createTerminal({ name, cwd: folder(), shellPath: "/bin/sh", shellArgs }).show();
}

/** The selection with its file and lines, in a fence that it cannot close. */
function quotation(editor: vscode.TextEditor | undefined): string {
  if (!editor || editor.selection.isEmpty) return "";
  const { document, selection } = editor;
  const text = document.getText(selection).replace(/\r?\n$/, "");
  let fence = "```";
  while (text.includes(fence)) fence += "`";
  const lastLine = selection.end.line + (selection.end.character > 0 ? 1 : 0);
  return `${document.fileName}:${selection.start.line + 1}-${lastLine}\n${fence}${document.languageId}\n${text}\n${fence}`;
}

export async function sendSelection(goal: string | undefined, chosen?: string): Promise<void> {
  const quoted = quotation(vscode.window.activeTextEditor);
  const packet = await call<Packet>(["directory", "--limit=1000", ...forGoal(goal)]);
  if (!packet.ok) return complain(packet);
  const choices = packet.rows
    .filter((row) => row.registered)
    .map((row) => ({ label: row.agent_id, description: row.presence?.liveness ?? "not running" }));
  const agent =
    chosen ?? (await vscode.window.showQuickPick(choices, { placeHolder: "Send to" }))?.label;
  const note = agent && (await vscode.window.showInputBox({ prompt: `Your message to ${agent}` }));
  if (!agent || note === undefined) return;
  const receipt = await call<Receipt>(
    ["send", ...forGoal(packet.goal_id), "--", agent, "-"],
    `${note}\n${quoted}`,
  );
  if (!receipt.ok) return complain(receipt);
  vscode.window.setStatusBarMessage(
    `${receipt.message_id} to ${receipt.to}: ${words(receipt.reason ?? receipt.state)}`,
    8000,
  );
}
