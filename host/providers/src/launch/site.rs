//! Chooses the terminal that an agent starts in.

use std::io::{self, IsTerminal};
use std::path::Path;

use nix::unistd::ttyname;
use peerage_host::Process;

use super::Placement;
use crate::process;
use crate::pty::{self, DAEMON_SOCKET, OTHER_NAMESPACE, Relay};

/// A terminal of some provider, with no agent in it yet.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Site {
    /// The name in the provider's declaration.
    pub provider: &'static str,
    /// All that the provider needs to find the terminal again.
    pub location: String,
    /// Its name for people.
    pub session_ref: String,
}

impl Site {
    /// The placement of an agent here.
    pub fn holding(self, process: Process, keeper: Option<Process>) -> Placement {
        let Self { provider, location, session_ref } = self;
        let folder = process::folder(process.pid).unwrap_or_default();
        Placement { provider: provider.to_owned(), location, session_ref, process, keeper, folder }
    }
}

pub(super) struct PreparedTerminal {
    site: Site,
    pub relay: Option<Relay>,
    /// Stands for the agent where the daemon cannot see its process.
    beacon: Option<pty::Beacon>,
}

impl PreparedTerminal {
    pub fn prepare(socket_folder: &Path, warn: impl FnOnce(&str)) -> Result<Self, String> {
        let bare = |site| Self { site, relay: None, beacon: None };
        if process::listener(&socket_folder.join(DAEMON_SOCKET)) == Some(0) {
            warn(OTHER_NAMESPACE);
            let beacon = pty::Beacon::open(socket_folder);
            return Ok(Self { site: beacon.site()?, relay: None, beacon: Some(beacon) });
        }
        let terminal = ttyname(io::stdin()).ok();
        let detect = |embedded: Option<&Path>| {
            crate::all().iter().find_map(|it| it.detect(terminal.as_deref()?, embedded))
        };
        // Output that goes to a file or a pipe must not pass through a terminal.
        if let Some(site) = (!io::stdout().is_terminal()).then(|| detect(None)).flatten() {
            return Ok(bare(site));
        }
        let cause = match Relay::open(socket_folder) {
            Ok(relay) => {
                let site =
                    detect(Some(relay.socket())).map_or_else(|| pty::site(relay.socket()), Ok)?;
                return Ok(Self { site, relay: Some(relay), beacon: None });
            }
            Err(error) => format!("the embedded terminal could not be made ({error})"),
        };
        if let Some(site) = detect(None) {
            warn(&format!("{cause}, so messages are typed through {}", site.provider));
            return Ok(bare(site));
        }
        let cause = format!("{cause}, so messages wait in `peerage inbox`");
        warn(&cause);
        pty::missing_site(cause).map(bare)
    }

    pub fn placement(&self, agent: u32) -> io::Result<Placement> {
        if let Some(beacon) = &self.beacon {
            let folder = std::env::current_dir().unwrap_or_default().to_string_lossy().into_owned();
            return Ok(Placement { folder, ..self.site.clone().holding(beacon.process(), None) });
        }
        let agent = process::identify(agent)
            .ok_or_else(|| io::Error::other("it was killed before it began"))?;
        Ok(self.site.clone().holding(agent, process::identify(std::process::id())))
    }
}
