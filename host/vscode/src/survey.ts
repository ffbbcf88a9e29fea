/** Finds the goal of each folder of a workspace, in its registry file and in the daemon. */

import { existsSync } from "node:fs";
import { resolve } from "node:path";

import { NO_COMMAND, type Site, call } from "./cli";
import type { Packet, Receipt, Refusal } from "./documents";
import { Snapshot } from "./snapshot";

/** A folder of the workspace, with its settings. `goal` is `peerage.goalId`. */
export interface Project extends Site {
  registryFile: string;
}

/** What is known of one project. */
export interface Finding {
  /** It has a goal only where the project's settings name one. */
  site: Site;
  packet?: Packet;
  /** Absent unless the daemon has the goal. */
  receipts?: Receipt[];
  /** The registry file on show, if the daemon does not have its goal. */
  unfollowed?: string;
  /** Why there is no packet, or what is wrong with it. */
  remark?: string;
}

type DaemonStatus = { ok: true; running: boolean; socket: string } | Refusal;

export const LIST = ["directory", "--limit=1000"];

/** A relative path in the workspace's settings is for the folders that have such a file. */
function registryPath(project: Project, all: Project[]): string | undefined {
  if (!project.registryFile) return undefined;
  const pathIn = ({ folder }: Project) => resolve(folder ?? "", project.registryFile);
  const alike = all.filter((other) => other.registryFile === project.registryFile);
  const holders = alike.filter((other) => existsSync(pathIn(other)));
  return holders.includes(project) || (!holders.length && project === alike[0])
    ? pathIn(project)
    : undefined;
}

/** What a packet has from its registry, and not from the daemon or the clock. */
function roster({ rows }: Packet): string {
  return JSON.stringify(
    rows.map(({ agent_id, about, work }) => [agent_id, about, work?.todo_id, work?.title]),
  );
}

function remarkOn(packet: Packet): string | undefined {
  const stale = packet.registry?.reason;
  if (stale) return `The last good registry is shown. ${stale}`;
  return packet.next_cursor
    ? "Only the first 1,000 agents are shown."
    : packet.scope.gaps[0]?.reason;
}

function adviceFor(daemon: DaemonStatus): string {
  if (daemon.ok) return "Start an agent, or choose a registry file.";
  const isAlone = daemon.error_code === NO_COMMAND;
  return (isAlone ? "Choose a registry file to see its agents. " : "") + daemon.reason;
}

/** One finding for each goal. Those with no goal are kept only if no folder has one. */
export function distinct(findings: Finding[]): Finding[] {
  const key = ({ packet, unfollowed, site }: Finding) =>
    unfollowed ?? packet?.goal_id ?? (site.goal || "");
  const chosen = new Map<string, Finding>();
  for (const finding of findings) {
    const earlier = chosen.get(key(finding));
    if (!earlier || (finding.remark && !earlier.remark)) chosen.set(key(finding), finding);
  }
  if (chosen.size > 1) chosen.delete("");
  return [...chosen.values()];
}

export class Survey {
  /** Where the daemon listened at the last survey, if it ran. */
  daemonSocket?: string;
  private snapshots = new Map<string, Snapshot>();

  constructor(private readonly wasmFolder: string) {}

  /** One finding for each project, in their order. It starts no daemon. */
  async take(projects: Project[]): Promise<Finding[]> {
    const paths = projects.map((project) => registryPath(project, projects));
    const known = (path: string) => this.snapshots.get(path) ?? new Snapshot(this.wasmFolder, path);
    this.snapshots = new Map(paths.flatMap((path) => (path ? [[path, known(path)]] : [])));
    const daemon: DaemonStatus = await call({ program: projects[0].program }, ["daemon", "status"]);
    this.daemonSocket = daemon.ok && daemon.running ? daemon.socket : undefined;
    const findings = [];
    for (const [index, project] of projects.entries())
      findings.push(await examine(project, this.snapshots.get(paths[index] ?? ""), daemon));
    return findings;
  }
}

async function examine(
  { program, folder, goal }: Project,
  file: Snapshot | undefined,
  daemon: DaemonStatus,
): Promise<Finding> {
  const ofFile = await file?.list(goal);
  const site = { program, folder, goal: ofFile?.ok ? ofFile.goal_id : goal };
  if (ofFile?.ok === false) return { site, unfollowed: file?.path, remark: ofFile.reason };

  const live = daemon.ok && daemon.running ? await call<Packet>(site, LIST) : undefined;
  if (!live?.ok) {
    if (!ofFile) return { site, remark: live?.reason ?? adviceFor(daemon) };
    return { site, packet: ofFile, unfollowed: file?.path, remark: remarkOn(ofFile) };
  }
  const log = await call<{ ok: true; messages: Receipt[] }>({ ...site, goal: live.goal_id }, [
    "log",
  ]);
  const finding = { site, packet: live, receipts: log.ok ? log.messages : [] };
  const differs = (other?: Packet | Refusal) => other?.ok && roster(other) !== roster(live);
  // A second reading, since the file may have changed between ours and the daemon's.
  if (file && differs(ofFile) && differs(await file.list(goal))) {
    const remark =
      `${file.path} is not in use: the daemon has a goal ${live.goal_id} from another registry, ` +
      "which is shown. Give the file another goal id, or follow it with `peerage init --registry`.";
    return { ...finding, remark };
  }
  return { ...finding, remark: remarkOn(live) };
}
