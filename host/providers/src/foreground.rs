//! Who has a terminal's keyboard, as the operating system tells it.

use std::path::Path;

use nix::fcntl::{OFlag, open};
use nix::sys::stat::Mode;
use nix::sys::termios::{LocalFlags, tcgetattr};
use peerage_host::Process;

use crate::process::{self, Status};

pub(crate) const COPY_MODE: &str = "copy_mode";
pub(crate) const INPUT_OFF: &str = "input_off";
pub(crate) const NO_BRACKETED_PASTE: &str = "no_bracketed_paste";
pub(crate) const NOT_FOREGROUND: &str = "not_foreground";
pub(crate) const STOPPED: &str = "stopped";

const SHELLS: &[&str] = &[
    "ash", "bash", "csh", "dash", "elvish", "fish", "ksh", "login", "mksh", "nu", "pwsh", "sh",
    "tcsh", "xonsh", "zsh",
];

/// Editors, pagers and the like, which take the keyboard without a process group of their own.
const KEYBOARD_TAKERS: &[&str] = &[
    "editor",
    "emacs",
    "emacsclient",
    "fzf",
    "helix",
    "hx",
    "joe",
    "kak",
    "less",
    "man",
    "mcedit",
    "micro",
    "more",
    "most",
    "nano",
    "nvim",
    "pager",
    "pico",
    "screen",
    "ssh",
    "tmux",
    "vi",
    "view",
    "vim",
];

const MAX_FAMILY: usize = 256;

/// Opens a terminal only to ask about it.
const PEEK: OFlag = OFlag::O_NOCTTY.union(OFlag::O_NONBLOCK).union(OFlag::O_CLOEXEC);

/// Whatever keeps a paste from reaching this process as a paste.
pub(crate) fn obstacles(agent: &Status) -> Vec<String> {
    let helpers = helpers_on_terminal(agent);
    let obstacle = if agent.stopped || helpers.iter().any(|helper| helper.stopped) {
        STOPPED
    } else if agent.group != agent.foreground_group
        || helpers.iter().any(|helper| is_editor(helper.process.pid))
    {
        NOT_FOREGROUND
    } else if agent.terminal.as_deref().is_some_and(reads_whole_lines) {
        NO_BRACKETED_PASTE
    } else {
        return Vec::new();
    };
    vec![obstacle.to_owned()]
}

/// The agent that has the keyboard of the terminal whose first process is `root`.
///
/// A command that no profile names is taken too, unless it is a shell or an editor.
pub(crate) fn agent_under(
    root: u32,
    is_agent: &dyn Fn(&[String]) -> bool,
) -> Result<Process, String> {
    let root = process::status(root).ok_or("its program has ended")?;
    let candidates: Vec<(Process, Vec<String>)> =
        family(root.clone(), |member| member.terminal == root.terminal)
            .iter()
            .filter(|member| {
                member.group == root.foreground_group && member.process.pid != std::process::id()
            })
            .map(|member| (member.process, process::command(member.process.pid)))
            .collect();
    let is_shell = |command: &[String]| {
        command.first().is_none_or(|word| SHELLS.contains(&program_name(word)))
    };
    let runs_script =
        |command: &[String]| command.get(1).is_some_and(|word| !word.starts_with('-'));
    let named = candidates
        .iter()
        .find(|(_, command)| is_agent(command) && (!is_shell(command) || runs_script(command)));
    let first_program = || candidates.iter().find(|(_, command)| !is_shell(command));
    match named.or_else(|| first_program().filter(|(process, _)| !is_editor(process.pid))) {
        Some(&(process, _)) => Ok(process),
        None => {
            let holder = first_program().and_then(|(_, command)| command.first());
            let holder =
                holder.map_or("a shell".to_owned(), |word| format!("{:?}", program_name(word)));
            Err(format!(
                "{holder} has its keyboard, not an agent; start the agent there, or resume it with `fg`"
            ))
        }
    }
}

/// The agent's descendants that share its process group and use its terminal.
fn helpers_on_terminal(agent: &Status) -> Vec<Status> {
    let Some(terminal) = &agent.terminal else { return Vec::new() };
    let descendants =
        family(agent.clone(), |member| member.group == agent.group).into_iter().skip(1);
    descendants.filter(|member| process::uses_terminal(member.process.pid, terminal)).collect()
}

/// `root`, then the descendants that belong, nearest first.
fn family(root: Status, belongs: impl Fn(&Status) -> bool) -> Vec<Status> {
    let mut members = vec![root];
    for next in 0..MAX_FAMILY {
        let Some(parent) = members.get(next) else { break };
        let children = process::children(parent.process.pid);
        members.extend(children.into_iter().filter_map(process::status).filter(&belongs));
    }
    members
}

fn is_editor(pid: u32) -> bool {
    let command = process::command(pid);
    let Some(program) = command.first().map(|word| program_name(word)) else { return false };
    let is_chosen = |variable| {
        let choice = process::variable(pid, variable).unwrap_or_default();
        let words: Vec<&str> = choice.split_whitespace().map(program_name).collect();
        let running: Vec<&str> = command.iter().map(|word| program_name(word)).collect();
        // A script runs with its interpreter in front.
        !words.is_empty() && (running.starts_with(&words) || running[1..].starts_with(&words))
    };
    // Debian's names are such as `vim.basic`.
    KEYBOARD_TAKERS.contains(&program.split('.').next().unwrap_or(program))
        || ["VISUAL", "EDITOR", "PAGER"].into_iter().any(is_chosen)
}

/// A login shell's name starts with a dash.
fn program_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word).trim_start_matches('-')
}

pub(crate) fn columns(terminal: &Path) -> Option<u16> {
    Some(crate::pty::measure(open(terminal, PEEK, Mode::empty()).ok()?)?.ws_col)
}

/// In canonical mode the kernel hands over each line by itself, and cuts long ones.
fn reads_whole_lines(terminal: &Path) -> bool {
    let modes = open(terminal, PEEK, Mode::empty()).and_then(tcgetattr);
    modes.is_ok_and(|modes| modes.local_flags.contains(LocalFlags::ICANON))
}
