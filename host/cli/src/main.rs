//! The `peerage` command.

mod agents;
mod arguments;
mod build_id;
mod client;
mod commands;
mod compile;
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
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clap_complete::CompleteEnv;

use self::arguments::Arguments;
use self::build_id::own_path;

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

fn on_path(program: &str) -> Option<PathBuf> {
    peerage_providers::launch::find_program(program.as_ref(), env::var_os("PATH").as_deref())
}
