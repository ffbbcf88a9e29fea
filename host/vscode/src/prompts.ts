/** Questions and complaints. */

import * as vscode from "vscode";

import { unlinked } from "./wording";

/** Gives the choice that was made, if any. */
export async function complain(text: string, ...choices: string[]): Promise<string | undefined> {
  return vscode.window.showErrorMessage(unlinked(text), ...choices);
}

/** A pick that also takes any word that is typed. It stays open when a terminal takes the focus. */
export function pickOrType<T extends vscode.QuickPickItem>(
  placeholder: string,
  items: T[],
  ofTyped: (word: string) => T,
): Promise<T | undefined> {
  const pick = vscode.window.createQuickPick<T>();
  Object.assign(pick, { placeholder, items, ignoreFocusOut: true });
  pick.onDidChangeValue((value) => {
    const word = value.trim();
    const isNew = word && !items.some(({ label }) => label === word);
    pick.items = isNew ? [...items, { ...ofTyped(word), alwaysShow: true }] : items;
  });
  return new Promise<T | undefined>((resolve) => {
    pick.onDidAccept(() => {
      // Enter can come before the list has caught up with the typing.
      const word = pick.value.trim();
      const chosen = pick.selectedItems[0] ?? (word ? ofTyped(word) : undefined);
      if (chosen) resolve(chosen);
    });
    pick.onDidHide(() => resolve(undefined));
    pick.show();
  }).finally(() => pick.dispose());
}
