//! The arguments of `start` and `stop`, and of the panes that `start` opens.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use clap_complete::ArgValueCompleter;

use crate::completion::agent_lists;

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  peerage start api -- codex                    a new agent, in this folder
  peerage start api,docs --worktree -- claude   two, each in a git worktree of its own
  peerage start lead api docs                   as they last ran, in their last conversations

It works inside tmux, Herdr, Neovim, Zellij and kitty. Elsewhere, use `peerage run`.")]
pub struct Start {
    /// Names, with commas or spaces between them; with a command, a new one is registered
    #[arg(value_name = "AGENT", required = true, add = ArgValueCompleter::new(agent_lists))]
    pub names: Vec<String>,
    /// A built-in kind such as codex or claude, or a profile of your own; alone, it is the command too
    #[arg(long)]
    pub kind: Option<String>,
    /// Begin a new conversation
    #[arg(long)]
    pub fresh: bool,
    /// Run it in a git worktree of its own, on the branch peerage/AGENT
    #[arg(long)]
    pub worktree: bool,
    /// What to run in this folder; without it, the agent's last command in its last folder
    #[arg(last = true, value_hint = clap::ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
}

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  peerage stop api
  peerage stop api,docs")]
pub struct Stop {
    /// Registered names, with commas or spaces between them
    #[arg(value_name = "AGENT", required = true, add = ArgValueCompleter::new(agent_lists))]
    pub names: Vec<String>,
}

#[derive(Debug, Subcommand)]
pub enum InPane {
    /// Become the `run` that is ordered on this socket
    Begin { socket: PathBuf },
    /// Keep the last screen of this process, which has failed
    Stay { pid: u32, started: u64, words: String },
}

// What `start` tells a `run`.
#[derive(Debug, Clone, Args)]
pub struct Starter {
    #[arg(long, hide = true)]
    pub report_to: Option<PathBuf>,
    #[arg(long, hide = true, requires = "report_to")]
    pub resume: Option<String>,
    #[arg(long, hide = true, requires = "report_to")]
    pub fresh: bool,
}
