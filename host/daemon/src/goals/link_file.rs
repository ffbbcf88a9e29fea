//! What this machine keeps of a goal's link: its key, its way to the server, and its invitations.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use jiff::{SignedDuration, Timestamp};
use peerage_host::{Link, Problem};
use peerage_link::{Digest, Membership, PublicKey};
use serde::{Deserialize, Serialize};

use crate::files;
use crate::home::Home;

const VERSION: u32 = 1;
/// For this long a late applicant is told that its token has expired, and not that it is unknown.
const EXPIRED_KEPT: SignedDuration = SignedDuration::from_hours(7 * 24);

/// A stored format. Change it only under the edit lock.
#[derive(Serialize, Deserialize)]
pub struct LinkFile {
    version: u32,
    #[serde(flatten)]
    pub membership: Membership,
    #[serde(default)]
    pub invitations: Vec<Invitation>,
}

#[derive(Serialize, Deserialize)]
pub struct Invitation {
    pub machine: String,
    pub digest: Digest,
    pub expires_at_ms: i64,
    pub used_by: Option<PublicKey>,
}

impl Invitation {
    pub fn is_open(&self) -> bool {
        self.used_by.is_none() && Timestamp::now().as_millisecond() < self.expires_at_ms
    }
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

fn path(home: &Home, goal: &str) -> PathBuf {
    super::file_of(&home.links(), goal)
}

impl LinkFile {
    pub fn new(membership: Membership) -> Self {
        Self { version: VERSION, membership, invitations: Vec::new() }
    }

    /// None for a link that reaches no other machine. An owner's file with another key than the
    /// link's is left from an earlier one.
    pub fn of(home: &Home, link: &Link) -> Result<Option<Self>, Problem> {
        let own = link.nodes.iter().find(|it| it.member.id == link.node);
        let own_key = own.and_then(|it| PublicKey::parse(&it.member.key));
        let fits =
            |file: &Self| link.owner != link.node || own_key == Some(file.membership.key.public());
        Ok(Self::read(home, &link.goal)?.filter(fits))
    }

    fn read(home: &Home, goal: &str) -> Result<Option<Self>, Problem> {
        let path = path(home, goal);
        if files::is_absent(&path) {
            return Ok(None);
        }
        let text = files::read_regular_text(&path)?;
        if fs::metadata(&path).is_ok_and(|found| found.permissions().mode() & 0o077 != 0) {
            let cause = "it holds this machine's key, and other users may open it; `chmod 600` it";
            return Err(files::invalid(&path, cause));
        }
        // The parser's own words could quote a secret.
        let damaged = |error: serde_json::Error| {
            let advice = "mend it, or run `peerage link leave` and link again";
            files::invalid(&path, &format!("it has a fault by line {}; {advice}", error.line()))
        };
        match serde_json::from_str::<Versioned>(&text).map_err(damaged)?.version {
            VERSION => serde_json::from_str(&text).map(Some).map_err(damaged),
            _ => Err(files::invalid(&path, "it is of a later version; upgrade peerage")),
        }
    }

    pub fn write(&mut self, home: &Home, goal: &str) -> Result<(), Problem> {
        let forgotten_before = (Timestamp::now() - EXPIRED_KEPT).as_millisecond();
        self.invitations.retain(|it| it.expires_at_ms > forgotten_before);
        let path = path(home, goal);
        let text = serde_json::to_string_pretty(self)
            .map_err(|error| files::unwritable(&path, &error.into()))?;
        // A file that is replaced hands on its permissions.
        let _ = fs::set_permissions(&path, fs::Permissions::from_mode(0o600));
        files::replace(&path, format!("{text}\n").as_bytes())
    }

    pub fn remove(home: &Home, goal: &str) -> Result<(), Problem> {
        let path = path(home, goal);
        match fs::remove_file(&path) {
            Err(error) if !files::is_absent(&path) => Err(files::unwritable(&path, &error)),
            _ => Ok(()),
        }
    }
}
