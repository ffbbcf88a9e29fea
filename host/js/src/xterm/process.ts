// Who has a terminal's keyboard, as Linux tells it.
import { existsSync, readFileSync } from "node:fs";
import { basename } from "node:path";

const SHELLS = /^-?(ash|bash|csh|dash|elvish|fish|ksh|login|mksh|nu|pwsh|sh|tcsh|xonsh|zsh)$/;

export interface Status {
  started: bigint;
  /** What keeps a paste from reaching this process. */
  obstacles: string[];
}

/** A shell is an agent only while it runs a file. */
function takesCommands([program, ...words]: string[]): boolean {
  const file = words.findIndex((word) => !word.startsWith("-"));
  const runsFile = file >= 0 && !words.slice(0, file).some((word) => /^--|[cis]/.test(word));
  return SHELLS.test(basename(program)) && !runsFile;
}

/** Gives nothing once the process has ended. */
export function statusOf(pid: number): Status | undefined {
  let stat, command;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, "utf8");
    command = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0").slice(0, -1);
  } catch (error) {
    if (!existsSync("/proc/self/stat"))
      throw new Error("there is no /proc to tell who has the keyboard; peerage/xterm needs Linux", {
        cause: error,
      });
    if (["ENOENT", "ESRCH"].includes((error as { code: string }).code)) return undefined;
    throw error;
  }
  // The name before them can hold anything, and proc(5) numbers them from the pid.
  const fields = ["", "", "", ...stat.slice(stat.lastIndexOf(")") + 2).split(" ")];
  const [state, group, foregroundGroup, started] = [3, 5, 8, 22].map((field) => fields[field]);
  if ("ZX".includes(state)) return undefined;
  const obstacles = "Tt".includes(state) ? ["stopped"] : [];
  if (group !== foregroundGroup || command.length === 0 || takesCommands(command))
    obstacles.push("not_foreground");
  return { started: BigInt(started), obstacles };
}
