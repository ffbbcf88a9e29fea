/** Send Selection to Agent. */

import * as vscode from "vscode";

import { type Target, call } from "./cli";
import type { Receipt } from "./documents";
import { goTo } from "./focus";
import { complain } from "./prompts";
import { quotation } from "./quotation";
import type { Finding } from "./survey";
import { chooseTarget } from "./targets";
import { counted, unlinked, words } from "./wording";

const AFTER_DIALOG = "Send after the dialog";
const SHOW = "Show terminal";
const EDIT = "Edit message";
const AGAIN = "Send again";
const STATUS_MS = 8000;

interface Draft {
  target: Target;
  note: string;
  quoted: string;
  /** What goes with the note, in a few words. */
  attached: string;
}

function selected(): Pick<Draft, "quoted" | "attached"> {
  const editor = vscode.window.activeTextEditor;
  const selections = editor?.selections.filter((it) => !it.isEmpty) ?? [];
  if (!editor || !selections.length) return { quoted: "", attached: "" };
  const { document } = editor;
  const excerpts = selections.map((it) => ({
    start: it.start,
    end: it.end,
    text: document.getText(it),
  }));
  return {
    quoted: quotation(document.fileName, document.languageId, excerpts),
    attached: `, with ${counted(selections.length, "selection")}`,
  };
}

export class Sender {
  /** The note of a refused message, which the next one starts from. */
  private unsent = "";

  async sendSelection(findings: Finding[], given?: Target): Promise<void> {
    const selection = selected();
    const target = given ?? (await chooseTarget(findings, "Send to"));
    if (target) await this.edit({ target, note: this.unsent, ...selection });
  }

  private async edit(draft: Draft): Promise<void> {
    const prompt = `Your message to ${draft.target.agent}${draft.attached}`;
    const note = await vscode.window.showInputBox({
      prompt,
      value: draft.note,
      ignoreFocusOut: true,
    });
    if (note !== undefined) await this.post({ ...draft, note });
  }

  private async post(draft: Draft, flags: string[] = []): Promise<void> {
    const { target, note, quoted } = draft;
    const args = ["send", ...flags, "--", target.agent, "-"];
    const receipt = await call<Receipt>(target, args, `${note}\n${quoted}`);
    // A repeat of a message that never arrived is a receipt, though not `ok`.
    if (!("message_id" in receipt)) {
      this.unsent = note;
      if (receipt.error_code === "agent_blocked") return this.offerToWait(draft, flags);
      if (await complain(`Not sent: ${receipt.reason}`, EDIT)) await this.edit(draft);
      return;
    }
    this.unsent = "";
    const state = receipt.explanation ?? words(receipt.state);
    if (!receipt.repeat)
      return void vscode.window.setStatusBarMessage(`To ${receipt.to}: ${state}`, STATUS_MS);
    const text = `Nothing new was sent: the same message has just gone to ${receipt.to} (${state}).`;
    if (await vscode.window.showWarningMessage(unlinked(text), AGAIN))
      await this.post(draft, [...flags, "--again"]);
  }

  private async offerToWait(draft: Draft, flags: string[]): Promise<void> {
    const text = `Not sent: ${draft.target.agent} is at a dialog, which typing could answer.`;
    const choice = await complain(text, AFTER_DIALOG, SHOW);
    if (choice === AFTER_DIALOG) await this.post(draft, [...flags, "--follow-up"]);
    if (choice === SHOW) await goTo(draft.target);
  }
}
