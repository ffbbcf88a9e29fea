//! What the libraries run for a host that embeds peerage (docs/gateway.md).

use std::path::PathBuf;

use clap::{Args, Subcommand};

#[derive(Debug, Subcommand)]
pub enum Host {
    /// Listen for the host that is on standard input and output
    Serve {
        folder: PathBuf,
        /// The version of the protocol that the host speaks
        #[arg(long)]
        protocol: u32,
    },
    /// Say how to start an agent in that host
    Launch {
        #[command(flatten)]
        agent: HostedAgent,
        /// Its profile; guessed from the command
        #[arg(long)]
        kind: Option<String>,
        /// Add no tools and no hooks
        #[arg(long)]
        bare: bool,
    },
    /// Become the agent, once the host has bound this process
    Exec {
        #[command(flatten)]
        agent: HostedAgent,
        #[arg(long)]
        duties: Option<String>,
    },
    /// Report what no hook does, for as long as the agent runs
    Attend { folder: PathBuf, pid: u32, duties: String },
}

#[derive(Debug, Args)]
pub struct HostedAgent {
    pub folder: PathBuf,
    /// GOAL/NAME
    #[arg(long)]
    pub agent: String,
    #[arg(required = true, last = true)]
    pub command: Vec<std::ffi::OsString>,
}
