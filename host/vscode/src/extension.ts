import * as vscode from "vscode";

import { Board } from "./board";
import type { Target } from "./cli";
import { goTo } from "./focus";
import { Sender } from "./send";
import { startAgent } from "./start";
import { Survey } from "./survey";
import { chooseTarget } from "./targets";
import { chooseRegistry } from "./workspace";

export function activate(context: vscode.ExtensionContext): void {
  const board = new Board(new Survey(context.asAbsolutePath("dist")));
  const sender = new Sender();
  const commands: Record<string, (target?: Target) => unknown> = {
    chooseRegistry,
    // The view's title passes the selected row, which may be running.
    startAgent: async () => startAgent(await board.findings()),
    startThisAgent: (target) => startAgent([], target),
    sendSelection: async (target) => sender.sendSelection(await board.findings(), target),
    goToAgent: async (given) => {
      const target = given ?? (await chooseTarget(await board.findings(), "Go to"));
      if (!target) return;
      board.notices.dismiss(target);
      await goTo(target);
    },
    dismissNotice: (target) => target && board.notices.dismiss(target),
  };
  context.subscriptions.push(
    board,
    // A row or a notice passes its agent; a menu passes something else, and the palette nothing.
    ...Object.entries(commands).map(([name, perform]) =>
      vscode.commands.registerCommand(`peerage.${name}`, (from?: { target?: Target }) =>
        perform(from?.target),
      ),
    ),
  );
}
