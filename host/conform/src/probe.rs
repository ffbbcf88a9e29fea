//! The program that a provider is checked on. It takes orders over a socket, so that its terminal
//! carries only what is being checked, and it reports every byte that it gets there.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};
use nix::unistd::{self, Pid, getpgrp, tcsetpgrp};
use peerage_daemon::build_id::own_path;
use peerage_daemon::{files, wire};
use peerage_host::{Address, Problem};
use peerage_providers::launch::{self, Launch};
use peerage_providers::terminal_size;
use serde::{Deserialize, Serialize};

pub const SOCKET: &str = "probe.sock";
pub const BINDING: &str = "binding.json";

#[derive(Serialize, Deserialize)]
pub enum Order {
    Print(String),
    /// Put another job in the terminal's foreground.
    GiveKeyboardAway,
    TakeKeyboardBack,
    Report,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Size {
    pub columns: u16,
    pub rows: u16,
}

/// The answer to every order.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub pid: u32,
    pub size: Size,
    /// What it has read from its terminal since the last report.
    pub input: Vec<u8>,
    /// Why the order was not carried out.
    pub error: Option<String>,
}

/// With `place`, it starts as `peerage run` would start it, and writes down its binding.
pub fn probe(folder: &Path, place: bool) -> Result<(), Problem> {
    if !place {
        return serve(folder).map_err(|error| Problem::new("no_terminal", error.to_string()));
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

#[derive(Default)]
struct Probe {
    input: Vec<u8>,
    /// The job that has the keyboard instead. It ends with its standard input.
    other_job: Option<Child>,
}

/// Returns once the socket or the terminal has closed.
fn serve(folder: &Path) -> io::Result<()> {
    let socket = UnixStream::connect(folder.join(SOCKET))?;
    let mut modes = tcgetattr(io::stdin())?;
    cfmakeraw(&mut modes);
    tcsetattr(io::stdin(), SetArg::TCSANOW, &modes)?;
    // Taking the keyboard back would stop it otherwise.
    SigSet::from(Signal::SIGTTOU).thread_block()?;
    let (mut probe, mut orders) = (Probe::default(), BufReader::new(&socket).lines());
    while probe.read_until_ordered(&socket)? {
        let Some(order) = orders.next().transpose()? else { break };
        let error = probe.obey(serde_json::from_str(&order)?).err().map(|it| it.to_string());
        let size =
            terminal_size(io::stdin()).map(|it| Size { columns: it.ws_col, rows: it.ws_row });
        let (pid, input) = (std::process::id(), std::mem::take(&mut probe.input));
        let report = Report { pid, size: size.unwrap_or_default(), input, error };
        wire::send(&socket, &report)?;
    }
    Ok(())
}

impl Probe {
    /// Says whether the terminal is still open.
    fn read_until_ordered(&mut self, socket: &UnixStream) -> io::Result<bool> {
        let (terminal, mut bytes) = (io::stdin(), [0; 4096]);
        while self.other_job.is_none() {
            let mut waits =
                [terminal.as_fd(), socket.as_fd()].map(|it| PollFd::new(it, PollFlags::POLLIN));
            match poll(&mut waits, PollTimeout::NONE) {
                Err(Errno::EINTR) => continue,
                result => result?,
            };
            let [has_input, has_order] = waits.map(|it| it.any() == Some(true));
            if has_input {
                match unistd::read(&terminal, &mut bytes)? {
                    0 => return Ok(false),
                    count => self.input.extend(&bytes[..count]),
                }
            }
            if has_order {
                break;
            }
        }
        Ok(true)
    }

    fn obey(&mut self, order: Order) -> io::Result<()> {
        match order {
            Order::Print(text) => {
                io::stdout().write_all(text.as_bytes())?;
                io::stdout().flush()?;
            }
            Order::GiveKeyboardAway => {
                let job =
                    Command::new("/bin/cat").stdin(Stdio::piped()).process_group(0).spawn()?;
                tcsetpgrp(io::stdin(), Pid::from_raw(job.id().cast_signed()))?;
                self.other_job = Some(job);
            }
            Order::TakeKeyboardBack => {
                tcsetpgrp(io::stdin(), getpgrp())?;
                self.other_job.take().map(|mut job| job.wait()).transpose()?;
            }
            Order::Report => {}
        }
        Ok(())
    }
}
