//! kitty's windows. `run` keeps an embedded terminal underneath, so only opening a window and going
//! to one need kitty's remote control.

use std::path::Path;
use std::process::Command;

use peerage_host::{Binding, Declaration, Outcome, ReadOrder, WriteOrder};

use crate::hosted::{self, unless_frozen};
use crate::launch::Site;
use crate::panes::{NewPane, Occupant};
use crate::pty::Pty;
use crate::{Provider, process, program};

const NAME: &str = "kitty";
const TITLE: &str = "kitty";

const SWITCH_ON: &str = "it needs kitty's remote control: put `allow_remote_control socket-only` \
                         and `listen_on unix:${XDG_RUNTIME_DIR}/kitty` in kitty.conf, and restart kitty";

pub(crate) struct Kitty;

struct Window {
    kitty: u32,
    id: u64,
    /// The address of its remote control.
    control: Option<String>,
}

impl Window {
    fn around(pid: u32) -> Option<Self> {
        let kitty = process::inherited(pid, "KITTY_PID")?.parse().ok()?;
        let first = process::first_under(kitty, pid)?.process.pid;
        // On macOS the first process is `login`, whose variables are hidden.
        let variable = |name| process::variable(first, name).or(process::inherited(pid, name));
        // That of an outer kitty leaks through, and one of the form `fd:N` is no address.
        let is_its_own = |address: &String| match address.strip_prefix("unix:") {
            Some(path) if path.starts_with('/') => process::listener(path.as_ref()) == Some(kitty),
            other => other.is_some() || address.starts_with("tcp"),
        };
        let control = variable("KITTY_LISTEN_ON").filter(is_its_own);
        Some(Self { kitty, id: variable("KITTY_WINDOW_ID")?.parse().ok()?, control })
    }

    fn command(&self, words: &[&str]) -> Result<(), String> {
        let mut command = Command::new(program::of_server(self.kitty, NAME)?);
        command.arg("@").env_remove("KITTY_LISTEN_ON");
        // With no address it speaks through our terminal, which must then be one of its own.
        let own = process::status(std::process::id()).and_then(|it| it.terminal);
        match &self.control {
            Some(address) => drop(command.arg(format!("--to={address}"))),
            None if own.is_some_and(|it| hosted::has_made(self.kitty, &it)) => {}
            None => return Err(SWITCH_ON.to_owned()),
        }
        program::output(NAME, command.args(words)).map(drop).map_err(|cause| {
            if cause.to_lowercase().contains("remote control") { SWITCH_ON.into() } else { cause }
        })
    }
}

impl Provider for Kitty {
    fn declaration(&self) -> Declaration {
        Declaration {
            name: NAME.to_owned(),
            identifiers:
                "kitty's pid and the window's id; they survive a move to another tab, and \
                a restarted kitty uses the ids again"
                    .to_owned(),
            survives: "a restart of the daemon; neither kitty's end nor a reboot".to_owned(),
            ..Pty.declaration()
        }
    }

    fn server(&self, binding: &Binding) -> String {
        Pty.server(binding)
    }

    fn look(&self, bindings: &[Binding]) -> Vec<Outcome> {
        bindings.iter().map(|it| unless_frozen(TITLE, it, || Pty::look_at(it))).collect()
    }

    fn read(&self, order: &ReadOrder) -> Outcome {
        unless_frozen(TITLE, &order.binding, || Pty.read(order))
    }

    fn paste(&self, order: &WriteOrder) -> Outcome {
        unless_frozen(TITLE, &order.binding, || Pty.paste(order))
    }

    fn enter(&self, order: &WriteOrder) -> Outcome {
        unless_frozen(TITLE, &order.binding, || Pty.enter(order))
    }

    fn detect(&self, terminal: &Path, embedded: Option<&Path>) -> Option<Site> {
        std::env::var_os("KITTY_PID")?;
        let window = Window::around(std::process::id())?;
        hosted::site(NAME, window.kitty, window.id, embedded?)
            .filter(|_| hosted::has_made(window.kitty, terminal))
    }

    fn variables(&self) -> &'static [&'static str] {
        &["KITTY_"]
    }

    fn ancestor_of(&self, pid: u32) -> Option<u32> {
        Window::around(pid).map(|window| window.kitty)
    }

    fn open(&self, pane: &NewPane) -> Result<(), String> {
        let own = Window::around(std::process::id()).ok_or("this window is not known")?;
        let (tab, title) =
            (format!("--match=window_id:{}", own.id), format!("--title={}", pane.title));
        let mut words = vec!["launch", "--type=window", "--keep-focus", &tab, &title, "--"];
        words.extend(pane.command.iter().map(String::as_str));
        own.command(&words)
    }

    fn focus(&self, occupant: &Occupant) -> Result<Option<u32>, String> {
        let window = Window::around(occupant.pid).ok_or("its window is not known")?;
        window.command(&["focus-window", &format!("--match=id:{}", window.id)]).map(|()| None)
    }
}
