//! The `peerage` command.

mod agents;
mod arguments;
mod client;
mod commands;
mod conform;
mod daemon;
mod demo;
mod files;
mod goals;
mod home;
mod mcp;
mod report;
mod settings;
mod show;
mod watch;
mod wire;

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;

use clap::{CommandFactory, Parser};
use clap_complete::CompleteEnv;

use self::arguments::Arguments;

fn main() -> ExitCode {
    own_path();
    CompleteEnv::with_factory(Arguments::command).var(commands::COMPLETE_VARIABLE).complete();
    match Arguments::try_parse() {
        Ok(arguments) => {
            let format = arguments.format;
            report::finish(commands::perform(arguments), format)
        }
        Err(error) => report::usage(&error),
    }
}

/// This program's file, as it was at the start: an upgrade may replace it later.
fn own_path() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| env::current_exe().unwrap_or_else(|_| "peerage".into()))
}

fn on_path(program: &str) -> Option<PathBuf> {
    peerage_providers::launch::find_program(program.as_ref(), env::var_os("PATH").as_deref())
}
