//! Opens a tab, and goes to a pane.

use std::path::PathBuf;

use super::Survey;
use super::api::{Api, Pane};
use crate::panes::{NewPane, Occupant};
use crate::process;

const NO_PANE: &str = "Herdr does not show the pane";

pub(super) struct Found {
    socket: PathBuf,
    pane: Pane,
    /// The pane's first process. After a handoff the server is no longer above it.
    pub first: u32,
}

/// The pane that a process runs under.
pub(super) fn around(pid: u32) -> Option<Found> {
    let socket = PathBuf::from(process::inherited(pid, "HERDR_SOCKET_PATH")?);
    let (hint, above) = (process::inherited(pid, "HERDR_PANE_ID"), process::ancestry(pid));
    let mut panes = Api(&socket).panes().ok()?;
    panes.sort_by_key(|pane| Some(&pane.pane_id) != hint.as_ref());
    let (first, pane) = panes.into_iter().find_map(|pane| {
        Some((Api(&socket).shell_pid(&pane).ok().filter(|it| above.contains(it))?, pane))
    })?;
    Some(Found { socket, pane, first })
}

pub(super) fn open(new: &NewPane) -> Result<(), String> {
    let Found { socket, pane, .. } = around(std::process::id()).ok_or(NO_PANE)?;
    Api(&socket).open_tab(&pane, &new.title, &new.command).map(drop).map_err(|it| it.to_string())
}

pub(super) fn focus(occupant: &Occupant) -> Result<(), String> {
    let (socket, pane) = match occupant.binding {
        Some(binding) => {
            let survey = Survey::of(binding)?;
            let pane = survey.find(binding).map_err(|_| NO_PANE)?.0.clone();
            (survey.socket, pane)
        }
        None => around(occupant.pid).map(|it| (it.socket, it.pane)).ok_or(NO_PANE)?,
    };
    Api(&socket).focus(&pane).map(drop).map_err(|error| error.to_string())
}
