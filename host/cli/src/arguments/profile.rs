//! The arguments of `profile`.

use std::path::PathBuf;

use clap::Subcommand;

#[derive(Debug, Subcommand)]
pub enum Profile {
    /// Capture a running agent in each state, as you put it there, and draft its profile
    New {
        /// The name under which `peerage run` started it
        agent: String,
        /// The profile to write, such as mine.toml; its name is the kind. One that exists is kept
        file: PathBuf,
    },
    /// Read the captured screens with a profile, and say which it gets wrong
    Check {
        file: PathBuf,
        /// If it gets none wrong, put it among your profiles
        #[arg(long)]
        install: bool,
    },
}
