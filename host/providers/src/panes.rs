//! Opens a terminal beside the operator, and takes the operator to an agent's.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;

use peerage_host::Binding;

use crate::{Provider, process, pty, vscode};

/// How many terminals, one inside the other, are brought to the front.
const MAX_NESTING: usize = 4;
/// What any terminal may set, as the starts of names.
const COMMON_VARIABLES: [&str; 5] = ["COLORTERM", "COLUMNS", "LINES", "TERM", "WINDOWID"];

/// A terminal to open.
#[derive(Debug, Clone)]
pub struct NewPane {
    /// Its name for people.
    pub title: String,
    /// A program and at least one argument. No shell reads them.
    pub command: Vec<String>,
}

/// What runs in a terminal.
#[derive(Debug, Clone, Copy)]
pub struct Occupant<'a> {
    /// A process in it, at any depth.
    pub pid: u32,
    /// The binding, if it is an agent of this provider.
    pub binding: Option<&'a Binding>,
}

/// The innermost provider that a process runs under.
pub fn around(pid: u32) -> Option<Arc<dyn Provider>> {
    let above = process::ancestry(pid);
    let found = crate::all().into_iter().filter_map(|provider| {
        let ancestor = provider.ancestor_of(pid)?;
        Some((above.iter().position(|&it| it == ancestor)?, provider))
    });
    found.min_by_key(|(distance, _)| *distance).map(|(_, provider)| provider)
}

/// Whether a variable describes the terminal that a program is in, and so is wrong in another.
pub fn describes_terminal(variable: &OsStr) -> bool {
    let starts = crate::all().into_iter().flat_map(|it| it.variables()).chain(&COMMON_VARIABLES);
    starts.into_iter().any(|start| variable.as_encoded_bytes().starts_with(start.as_bytes()))
}

/// Brings an agent's terminal to the front, and each terminal around it that can be reached.
///
/// Editors that show terminals listen in `socket_folder`.
pub fn focus(binding: &Binding, socket_folder: &Path) -> Result<(), String> {
    let pid = binding.keeper.unwrap_or(binding.process).pid;
    if binding.provider == pty::NAME {
        return vscode::show(socket_folder, pid).then_some(()).ok_or_else(|| out_of_reach(pid));
    }
    let provider = crate::all().into_iter().find(|it| it.declaration().name == binding.provider);
    let provider = provider.ok_or("this release does not know its kind of terminal")?;
    let mut viewer = provider.focus(&Occupant { pid, binding: Some(binding) })?;
    for _ in 1..MAX_NESTING {
        let Some(pid) = viewer.filter(|&pid| !vscode::show(socket_folder, pid)) else { break };
        // The agent's own terminal has answered, and one further out often cannot.
        viewer = around(pid).and_then(|it| it.focus(&Occupant { pid, binding: None }).ok()?);
    }
    Ok(())
}

fn out_of_reach(pid: u32) -> String {
    if process::variable(pid, "TERM_PROGRAM").is_some_and(|it| it == "vscode") {
        return "no window of VS Code answers for its terminal; install peerage's extension there"
            .to_owned();
    }
    let terminal = process::status(pid).and_then(|it| it.terminal);
    let terminal = terminal.map(|it| format!(", {}", it.display())).unwrap_or_default();
    format!(
        "it runs in a plain terminal{terminal}; go to that window yourself, and next time start it \
         in tmux, Herdr, Neovim, Zellij, kitty or VS Code"
    )
}
