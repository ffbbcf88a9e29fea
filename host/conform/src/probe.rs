//! The program that a provider is checked on. It shows known text, and records every byte it gets.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};
use peerage_daemon::build_id::own_path;
use peerage_daemon::{files, wire};
use peerage_host::{Address, Problem};
use peerage_providers::launch::{self, Launch};

pub const RECEIVED: &str = "received";
pub const BINDING: &str = "binding.json";
pub const LINES: u32 = 120;
pub const LAST_LINE: &str = "probe ready";

/// With `place`, it starts as `peerage run` would start it, and writes down its binding.
pub fn probe(folder: &Path, place: bool) -> Result<(), Problem> {
    if !place {
        return record(folder).map_err(|error| Problem::new("no_terminal", error.to_string()));
    }
    let command = vec![own_path().into(), "probe".into(), folder.into()];
    let launch = Launch { command, environment: Vec::new(), socket_folder: folder.to_owned() };
    let ended = launch::run(launch, |placement| {
        let binding = placement.binding(Address::new("conform", "probe"), None);
        files::replace(&folder.join(BINDING), &wire::line(&binding))
            .map_err(|problem| problem.reason)
    });
    ended.map(drop).map_err(|error| Problem::new("launch_failed", error.to_string()))
}

fn record(folder: &Path) -> io::Result<()> {
    let mut modes = tcgetattr(io::stdin())?;
    cfmakeraw(&mut modes);
    tcsetattr(io::stdin(), SetArg::TCSANOW, &modes)?;
    let (mut received, mut screen) = (File::create(folder.join(RECEIVED))?, io::stdout());
    (1..LINES).try_for_each(|number| write!(screen, "line {number}\r\n"))?;
    write!(screen, "\x1b[?2004h{LAST_LINE}")?;
    let (mut bytes, mut total) = (vec![0; 1 << 16], 0);
    loop {
        screen.flush()?;
        let count = io::stdin().read(&mut bytes)?;
        if count == 0 {
            return Ok(());
        }
        received.write_all(&bytes[..count])?;
        total += count;
        write!(screen, "\r{LAST_LINE} {total};")?;
    }
}
