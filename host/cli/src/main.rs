//! The `peerage` command.

mod agents;
mod arguments;
mod commands;
mod completion;
mod demo;
mod dispatch;
mod git;
mod listings;
mod mcp;
mod report;
mod show;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clap_complete::CompleteEnv;
use peerage_daemon::build_id::own_path;
use peerage_daemon::{call, client, files, home, on_path, settings, wire};

use self::arguments::Arguments;

fn main() -> ExitCode {
    own_path();
    CompleteEnv::with_factory(Arguments::command).var(commands::COMPLETE_VARIABLE).complete();
    match Arguments::try_parse() {
        Ok(arguments) => {
            let format = arguments.format;
            report::finish(dispatch::perform(arguments), format)
        }
        Err(error) => report::usage(&error),
    }
}
