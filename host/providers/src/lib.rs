//! The terminals that peerage can look at and write to.
//!
//! A provider reports facts and moves bytes. Whether a write is safe is the component's decision.

pub mod launch;
pub mod panes;
pub mod process;

mod direct;
mod foreground;
mod herdr;
mod hosted;
mod kitty;
mod locate;
mod location;
mod neovim;
mod paste;
mod program;
mod pty;
mod socket;
mod text;
mod tmux;
mod tty;
mod vscode;
mod workers;
mod zellij;

use std::path::Path;
use std::sync::Arc;

pub use locate::locate;
use peerage_host::{Binding, Declaration, Outcome, ReadOrder, WriteOrder};

use self::launch::{Placement, Site};
use self::panes::{NewPane, Occupant};
pub use self::pty::measure as terminal_size;
pub use self::workers::Workers;

/// One kind of terminal. Every method returns within a few seconds, whatever the terminal does.
pub trait Provider: Send + Sync {
    /// What this provider offers.
    fn declaration(&self) -> Declaration;

    /// The terminal server that a binding lives on. Calls to different servers may run side by
    /// side, so that one that hangs delays no other.
    fn server(&self, binding: &Binding) -> String;

    /// Looks at agents of one server, and gives an outcome for each, in order.
    fn look(&self, bindings: &[Binding]) -> Vec<Outcome>;

    /// Reads text from an agent's terminal.
    fn read(&self, order: &ReadOrder) -> Outcome;

    /// Writes the text as one bracketed paste.
    fn paste(&self, order: &WriteOrder) -> Outcome;

    /// Writes one carriage return or, if the order has a text, the key whose bytes those are.
    fn enter(&self, order: &WriteOrder) -> Outcome;

    /// Tells the terminal around this process, if it is one of this provider's, which kind of agent is
    /// about to start. It may start this program anew.
    fn before_launch(&self, _kind: &str) {}

    /// Where this process is, if `terminal` is one of this provider's. `embedded` is the socket of
    /// the embedded terminal that `run` puts underneath, if it has one.
    fn detect(&self, _terminal: &Path, _embedded: Option<&Path>) -> Option<Site> {
        None
    }

    /// The agent that is running already in the terminal named `target`, on the server at `socket`
    /// or else the usual one. `is_agent` says whether a command line starts an agent.
    fn locate(
        &self,
        _target: &str,
        _socket: Option<&Path>,
        _is_agent: &dyn Fn(&[String]) -> bool,
    ) -> Result<Placement, String> {
        Err("a safe write there needs the terminal that `peerage run` makes; start the agent with it".to_owned())
    }

    /// The starts of the names of the variables that tell a program which of its terminals it is in.
    fn variables(&self) -> &'static [&'static str] {
        &[]
    }

    /// The ancestor of a process that shows it to be under this provider, such as the server.
    fn ancestor_of(&self, _pid: u32) -> Option<u32> {
        None
    }

    /// Opens a terminal near this process, and leaves the keyboard where it is.
    fn open(&self, _pane: &NewPane) -> Result<(), String> {
        Err("it cannot open a terminal".to_owned())
    }

    /// Brings the occupant's terminal to the front. Gives the process through which a person sees
    /// that terminal, if this may itself be in the terminal of another.
    fn focus(&self, _occupant: &Occupant) -> Result<Option<u32>, String> {
        Err("it cannot bring a terminal to the front".to_owned())
    }
}

/// Every built-in provider. A binding holds all that is needed to find its agent.
pub fn all() -> Vec<Arc<dyn Provider>> {
    vec![
        Arc::new(pty::Pty),
        Arc::new(tmux::Tmux),
        Arc::new(neovim::Neovim),
        Arc::new(herdr::Herdr),
        Arc::new(zellij::Zellij),
        Arc::new(kitty::Kitty),
    ]
}

/// The two things that a provider can write.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
enum Stroke {
    Paste,
    Enter,
}

/// The bytes of the submit key, from the text of an order for `enter`.
fn submit_key(text: &str) -> &str {
    if text.is_empty() { "\r" } else { text }
}

/// The process on a pane's own terminal, while the agent lives: `run` if it has put the embedded
/// terminal underneath, and otherwise the agent.
fn occupant(binding: &Binding, is_embedded: bool) -> Option<process::Status> {
    let agent = process::status_of(binding.process)?;
    if is_embedded { process::status_of(binding.keeper?) } else { Some(agent) }
}

/// The outcome for an agent whose terminal does not answer: only its own process says that it is gone.
fn unreachable(binding: &Binding, cause: impl Into<String>) -> Outcome {
    if process::is_alive(binding.process) { Outcome::Failed(cause.into()) } else { Outcome::Gone }
}
