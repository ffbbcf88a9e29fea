/** The workspace's folders and settings. */

import * as vscode from "vscode";

import type { Project } from "./survey";

function projectOf(folder?: vscode.Uri): Project {
  const settings = vscode.workspace.getConfiguration("peerage", folder);
  return {
    program: settings.get("command") || "peerage",
    folder: folder?.fsPath,
    goal: settings.get("goalId") || undefined,
    registryFile: settings.get("registryFile", ""),
  };
}

/** One for each folder, or one with no folder in an empty window. */
export function projects(): Project[] {
  const folders = vscode.workspace.workspaceFolders ?? [];
  return folders.length ? folders.map(({ uri }) => projectOf(uri)) : [projectOf()];
}

/** The workspace's folder that holds the file in the active editor. */
export function activeFolder(): string | undefined {
  const file = vscode.window.activeTextEditor?.document.uri;
  return file && vscode.workspace.getWorkspaceFolder(file)?.uri.fsPath;
}

export async function chooseRegistry(): Promise<void> {
  const title = "A peerage registry, or LoopX's status JSON";
  const [file] = (await vscode.window.showOpenDialog({ title })) ?? [];
  if (!file) return;
  const folder = vscode.workspace.getWorkspaceFolder(file);
  const { Global, Workspace, WorkspaceFolder } = vscode.ConfigurationTarget;
  const outside = vscode.workspace.workspaceFolders?.length ? Workspace : Global;
  await vscode.workspace
    .getConfiguration("peerage", folder)
    .update(
      "registryFile",
      vscode.workspace.asRelativePath(file, false),
      folder ? WorkspaceFolder : outside,
    );
}
