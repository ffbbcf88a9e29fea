//! Zellij's panes. It shows neither styles nor the cursor, so `run` keeps an embedded terminal
//! underneath.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use peerage_host::{Binding, Declaration, Outcome, ReadOrder, WriteOrder};

use crate::hosted::{self, unless_frozen};
use crate::launch::Site;
use crate::panes::{NewPane, Occupant};
use crate::pty::Pty;
use crate::{Provider, process, program};

const NAME: &str = "zellij";
const TITLE: &str = "Zellij";

pub(crate) struct Zellij;

struct Pane {
    server: u32,
    /// As it was when the server started: `FOLDER/VERSION/SESSION`.
    socket: PathBuf,
    id: u64,
}

impl Pane {
    fn around(pid: u32) -> Option<Self> {
        let id = process::inherited(pid, "ZELLIJ_PANE_ID")?.parse().ok()?;
        process::ancestry(pid).into_iter().skip(1).find_map(|server| {
            match &process::command(server)[..] {
                [program, option, socket, ..] if program.contains(NAME) && option == "--server" => {
                    Some(Self { server, socket: socket.into(), id })
                }
                _ => None,
            }
        })
    }

    /// A session that was renamed has another socket in the same folder.
    fn session(&self) -> Result<Session, String> {
        // Zellij takes every connection for a client, so none is made without need.
        let renamed = || {
            let mut others =
                fs::read_dir(self.socket.parent()?).ok()?.flatten().map(|it| it.path());
            others.find(|it| process::listener(it) == Some(self.server))
        };
        let socket = self.socket.exists().then(|| self.socket.clone()).or_else(renamed);
        let socket = socket.ok_or("its Zellij session does not answer")?;
        Ok(Session { program: program::of_server(self.server, NAME)?, socket })
    }
}

struct Session {
    program: PathBuf,
    socket: PathBuf,
}

impl Session {
    fn name(&self) -> String {
        self.socket.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    fn act(&self, words: &[&str]) -> Result<String, String> {
        let mut command = Command::new(&self.program);
        command.envs(self.socket.ancestors().nth(2).map(|folder| ("ZELLIJ_SOCKET_DIR", folder)));
        command.arg(format!("--session={}", self.name())).arg("action").args(words);
        program::output(NAME, &mut command)
    }

    /// The pane that each attached client is in, such as `terminal_3`.
    fn focused(&self) -> Result<Vec<String>, String> {
        let clients = self.act(&["list-clients"])?;
        let panes = clients.lines().skip(1).filter_map(|row| row.split_whitespace().nth(1));
        Ok(panes.map(str::to_owned).collect())
    }

    fn go_to(&self, id: u64) -> Result<(), String> {
        let (wanted, focused) = (format!("terminal_{id}"), self.focused()?);
        if focused.is_empty() {
            let name = self.name();
            return Err(format!(
                "no terminal is attached to its Zellij; run `zellij attach {name}`"
            ));
        }
        // Before 0.44.1 it has no such action.
        if focused.contains(&wanted) || self.act(&["focus-pane-id", &wanted]).is_ok() {
            return Ok(());
        }
        for _ in self.act(&["query-tab-names"])?.lines() {
            if self.walk_to(&wanted)? {
                return Ok(());
            }
            self.act(&["go-to-next-tab"])?;
        }
        Err("this Zellij cannot go to a floating or hidden pane; use its own keys".to_owned())
    }

    /// Goes round the panes of this tab. If none is the wanted one, it ends where it began.
    fn walk_to(&self, wanted: &String) -> Result<bool, String> {
        let mut seen = HashSet::new();
        loop {
            let focused = self.focused()?;
            let is_there = focused.contains(wanted);
            if is_there || !seen.insert(focused) {
                return Ok(is_there);
            }
            self.act(&["focus-next-pane"])?;
        }
    }
}

impl Provider for Zellij {
    fn declaration(&self) -> Declaration {
        Declaration {
            name: NAME.to_owned(),
            identifiers: "the server's pid and the pane's id; they survive a move and a new name \
                for the session, and a restarted server uses the ids again"
                .to_owned(),
            survives:
                "a detach and a restart of the daemon; neither the session's end nor a reboot"
                    .to_owned(),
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
        std::env::var_os("ZELLIJ_PANE_ID")?;
        let pane = Pane::around(std::process::id())?;
        hosted::site(NAME, pane.server, pane.id, embedded?)
            .filter(|_| hosted::has_made(pane.server, terminal))
    }

    fn variables(&self) -> &'static [&'static str] {
        &["ZELLIJ"]
    }

    fn ancestor_of(&self, pid: u32) -> Option<u32> {
        Pane::around(pid).map(|pane| pane.server)
    }

    fn open(&self, pane: &NewPane) -> Result<(), String> {
        let own = Pane::around(std::process::id()).ok_or("this pane is not known")?;
        let (session, name) = (own.session()?, format!("--name={}", pane.title));
        let mut words = vec!["new-pane", &name, "--close-on-exit", "--"];
        words.extend(pane.command.iter().map(String::as_str));
        session.act(&words)?;
        // The new pane has taken the keyboard. It is open, whether or not that can be undone.
        let _ = session.go_to(own.id);
        Ok(())
    }

    fn focus(&self, occupant: &Occupant) -> Result<Option<u32>, String> {
        let pane = Pane::around(occupant.pid).ok_or("its pane is not known")?;
        pane.session()?.go_to(pane.id).map(|()| None)
    }
}
