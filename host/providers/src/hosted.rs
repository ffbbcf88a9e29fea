//! What providers share that say only where a terminal is, and leave looks and writes to the
//! embedded terminal underneath.

use std::path::{Path, PathBuf};

use peerage_host::{Binding, Outcome, Process};
use serde::{Deserialize, Serialize};

use crate::launch::Site;
use crate::{location, process};

/// The embedded terminal's place, and the program that shows it.
#[derive(Serialize, Deserialize)]
struct Place {
    socket: PathBuf,
    /// Neovim was the first, and the stored name is its.
    #[serde(rename = "editor")]
    host: Process,
}

/// The site of the embedded terminal at `socket`, in the terminal that `host` knows by `id`.
pub(crate) fn site(provider: &'static str, host: u32, id: u64, socket: &Path) -> Option<Site> {
    let place = Place { socket: socket.to_owned(), host: process::identify(host)? };
    let location = location::encode(&place).ok()?;
    Some(Site { provider, location, session_ref: format!("{provider}:{host}:{id}") })
}

/// Whether `terminal` is one that `host` has made for an ancestor of this process, or for itself.
pub(crate) fn has_made(host: u32, terminal: &Path) -> bool {
    let first = process::first_under(host, std::process::id());
    first.is_some_and(|it| it.terminal.as_deref() == Some(terminal))
}

/// A frozen host shows nothing, and holds back what a person types.
pub(crate) fn unless_frozen(
    name: &str,
    binding: &Binding,
    act: impl FnOnce() -> Outcome,
) -> Outcome {
    match location::decode(binding).ok().and_then(|it: Place| process::status_of(it.host)) {
        Some(host) if host.stopped => crate::unreachable(binding, format!("{name} is suspended")),
        _ => act(),
    }
}
