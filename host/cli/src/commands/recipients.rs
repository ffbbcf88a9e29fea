//! Whom a message is for: one name, a list of them, or every running agent.

use std::collections::HashSet;

use peerage_host::{Letter, Problem, Request};
use sha2::{Digest, Sha256};

use crate::client::Client;

/// As many requests as one `collect` can wait for.
const MAX_NAMES: usize = 100;
/// The component's limit.
const MAX_KEY_CHARS: usize = 256;

pub struct Recipients {
    pub names: Vec<String>,
    /// It was written as a list, so its answer is one, however many names it has.
    pub is_list: bool,
}

impl Recipients {
    /// No name has a comma. One that is given twice counts once.
    pub fn parse(written: &str) -> Result<Self, Problem> {
        if !written.contains(',') {
            return Ok(Self { names: vec![written.to_owned()], is_list: false });
        }
        let mut seen = HashSet::new();
        let names =
            written.split(',').map(str::trim).filter(|it| !it.is_empty() && seen.insert(*it));
        let none = Problem::new("invalid_argument", "the list has no name; write it as api,docs");
        Self::list(names.map(str::to_owned).collect(), none)
    }

    pub fn everyone(client: &Client) -> Result<Self, Problem> {
        let reason = "no agent is running, so nothing was sent; name one, and its message waits";
        Self::list(client.query(Request::Everyone)?, Problem::new("nobody_running", reason))
    }

    fn list(names: Vec<String>, if_empty: Problem) -> Result<Self, Problem> {
        match names.len() {
            0 => Err(if_empty),
            1..=MAX_NAMES => Ok(Self { names, is_list: true }),
            count => {
                let reason = format!("that is {count} agents; name at most {MAX_NAMES} at a time");
                Err(Problem::new("invalid_argument", reason))
            }
        }
    }

    /// Each name with its letter. A key names one message, so in a list each name gets its own.
    pub fn letters(&self, letter: &Letter) -> impl Iterator<Item = (String, Letter)> {
        self.names.iter().map(|name| {
            let own = |key: &String| if self.is_list { key_for(name, key) } else { key.clone() };
            (name.clone(), Letter { key: letter.key.as_ref().map(own), ..letter.clone() })
        })
    }
}

fn key_for(name: &str, key: &str) -> String {
    // It stays as it is, for the component to refuse.
    if !(1..=MAX_KEY_CHARS).contains(&key.chars().count()) {
        return key.to_owned();
    }
    format!("{:x}", Sha256::digest(format!("{name},{key}")))
}
