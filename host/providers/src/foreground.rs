//! Who has a terminal's keyboard, as the operating system tells it.

use peerage_host::Process;

use crate::process::{self, Status};

pub(crate) const COPY_MODE: &str = "copy_mode";
pub(crate) const INPUT_OFF: &str = "input_off";
pub(crate) const NO_BRACKETED_PASTE: &str = "no_bracketed_paste";
pub(crate) const NOT_FOREGROUND: &str = "not_foreground";
pub(crate) const NOT_READING: &str = "not_reading";
pub(crate) const PASTE_MODE_UNKNOWN: &str = "paste_mode_unknown";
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

/// The program that would read what is written for an agent.
pub(crate) struct Reader {
    /// The agent's own process or, if that is a shell, the program that the shell waits for.
    pub status: Status,
    /// The shells that wait for it, outermost first.
    pub shells: Vec<Status>,
    /// Its descendants that share its process group and use its terminal.
    helpers: Vec<Status>,
}

impl Reader {
    pub fn under(agent: Status) -> Self {
        let (status, shells) = Self::descend(agent);
        let descendants = family(status.clone(), |member| member.group == status.group);
        let uses_terminal =
            |member: &Status| (0..2).any(|stream| is_terminal(member, stream) == Some(true));
        let helpers = descendants.into_iter().skip(1).filter(uses_terminal).collect();
        Self { status, shells, helpers }
    }

    /// Follows shells to the program in front, and gives it and them.
    pub fn descend(agent: Status) -> (Status, Vec<Status>) {
        let (mut status, mut shells) = (agent, Vec::new());
        while let Some(job) = foreground_job(&status).filter(|_| shells.len() < MAX_FAMILY) {
            shells.push(std::mem::replace(&mut status, job));
        }
        (status, shells)
    }

    /// Whatever keeps a paste from reaching the agent as a paste.
    pub fn obstacle(&self) -> Option<&'static str> {
        if self.members().any(|member| member.stopped) {
            Some(STOPPED)
        } else if self.is_displaced() {
            Some(NOT_FOREGROUND)
        } else {
            self.status.tty()?.reads_whole_lines().then_some(NO_BRACKETED_PASTE)
        }
    }

    pub fn is_busy(&self) -> bool {
        self.members().any(|member| member.busy)
    }

    fn members(&self) -> impl Iterator<Item = &Status> {
        std::iter::once(&self.status).chain(&self.helpers)
    }

    /// Whether a shell, an editor or another job has the keyboard.
    fn is_displaced(&self) -> bool {
        let Status { process, group, foreground_group, .. } = self.status;
        let command = process::command(process.pid);
        let takes_keyboard = |helper: &Status| {
            let command = process::command(helper.process.pid);
            is_editor(helper.process.pid, &command) || is_prompt(&command)
        };
        group != foreground_group
            || (is_shell(&command) && !runs_script(&command))
            || (!self.shells.is_empty() && is_editor(process.pid, &command))
            || self.helpers.iter().any(takes_keyboard)
    }
}

/// The child that a shell has given its terminal to, or the shell that will have done so.
fn foreground_job(shell: &Status) -> Option<Status> {
    if !is_shell(&process::command(shell.process.pid)) {
        return None;
    }
    // A program can hide its open files, as Codex does.
    let reads =
        |child: &Status| child.terminal == shell.terminal && is_terminal(child, 0) != Some(false);
    let children = process::children(shell.process.pid).into_iter().filter_map(process::status);
    let children: Vec<Status> = children.filter(reads).collect();
    let in_front = children.iter().rfind(|child| child.group == shell.foreground_group);
    let inner_shell = || {
        let mut awake = children.iter().filter(|_| shell.group != shell.foreground_group);
        awake.rfind(|child| is_shell(&process::command(child.process.pid)))
    };
    in_front.or_else(inner_shell).cloned()
}

/// Whether a standard stream of this process is its terminal, where that can be seen.
fn is_terminal(status: &Status, stream: i32) -> Option<bool> {
    let path = process::open_file(status.process.pid, stream)?;
    Some(Some(&path) == status.terminal.as_ref() || path.as_os_str() == "/dev/tty")
}

fn is_shell(command: &[String]) -> bool {
    command.first().is_some_and(|word| SHELLS.contains(&program_name(word)))
}

/// Whether it is a shell that takes its commands from the terminal.
fn is_prompt(command: &[String]) -> bool {
    is_shell(command) && command[1..].iter().all(|word| word.starts_with('-'))
}

/// Whether a shell runs a file, which may be an agent, and not a command string or a prompt.
fn runs_script(shell: &[String]) -> bool {
    let mut options = shell.iter().skip(1).take_while(|word| word.starts_with('-'));
    !is_prompt(shell)
        && options.all(|word| !word.starts_with("--") && !word.contains(['c', 'i', 's']))
}

/// The processes that have the keyboard of the terminal whose first process is `root`, nearest first.
pub(crate) fn job_under(root: u32) -> Option<Vec<Process>> {
    let root = process::status(root)?;
    let members = family(root.clone(), |member| member.terminal == root.terminal).into_iter();
    let job = members.filter(|it| it.group == root.foreground_group).map(|it| it.process);
    Some(job.filter(|process| process.pid != std::process::id()).collect())
}

/// The agent in a job. A command that no profile names is taken too, unless it is a shell or an editor.
pub(crate) fn agent_among(
    job: &[Process],
    is_agent: &dyn Fn(&[String]) -> bool,
) -> Result<Process, String> {
    let candidates: Vec<_> = job.iter().map(|&it| (it, process::command(it.pid))).collect();
    let named = candidates
        .iter()
        .find(|(_, command)| is_agent(command) && (!is_shell(command) || runs_script(command)));
    let first_program =
        || candidates.iter().find(|(_, command)| !command.is_empty() && !is_shell(command));
    match named
        .or_else(|| first_program().filter(|(process, command)| !is_editor(process.pid, command)))
    {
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

fn is_editor(pid: u32, command: &[String]) -> bool {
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
