//! Which kind of agent a command starts, as the component's profiles tell it.

use std::ffi::OsString;

use peerage_host::{Peerage, Problem};

use crate::agents::Recognised;
use crate::client::Client;
use crate::files;
use crate::home::Home;
use crate::wire::Operation;

/// The program is sought among so many words, a few at a time, and by so much of each.
const MAX_WORDS: usize = 256;
const WORDS_AT_A_TIME: usize = 8;
const MAX_WORD_CHARS: usize = 1024;
/// More than the component takes, so that it is the one to refuse.
const PROFILE_BYTES: u64 = 1 << 20;

pub enum Profiles<'a> {
    Daemon(&'a Client),
    /// For when no daemon can be had.
    Local(Box<Peerage>),
}

impl Profiles<'_> {
    pub fn local(home: &Home) -> Result<Self, Problem> {
        let mut peerage = super::local()?;
        for path in files::with_extension(&home.profiles(), "toml") {
            // `doctor` reports a profile that has a fault.
            let _ = files::read_regular(&path, PROFILE_BYTES).map(|it| peerage.add_profile(&it));
        }
        Ok(Self::Local(Box::new(peerage)))
    }

    pub fn checked_kind(&mut self, kind: Option<String>) -> Result<Option<String>, Problem> {
        let Some(kind) = kind.map(|kind| kind.to_lowercase()) else { return Ok(None) };
        let kinds = match self {
            Self::Daemon(client) => client.caller_info()?.kinds,
            Self::Local(peerage) => peerage.kinds()?,
        };
        if kinds.contains(&kind) {
            return Ok(Some(kind));
        }
        let reason = format!(
            "no profile has the kind `{kind}`; use one of {}, or leave --kind out for delivery by inbox only",
            kinds.join(", ")
        );
        Err(Problem::new("unknown_kind", reason))
    }

    pub fn guess(&mut self, commands: Vec<Vec<String>>) -> Result<Vec<Option<String>>, Problem> {
        match self {
            Self::Daemon(client) => client.ask(Operation::GuessKinds(commands)),
            Self::Local(peerage) => commands.iter().map(|it| Ok(peerage.guess_kind(it)?)).collect(),
        }
    }

    /// The agent's name is the last word of the shortest start of the command that has a kind.
    pub fn recognise(&mut self, command: &[OsString]) -> Result<Option<Recognised>, Problem> {
        let cut = |word: &OsString| word.to_string_lossy().chars().take(MAX_WORD_CHARS).collect();
        let words: Vec<String> = command.iter().take(MAX_WORDS).map(cut).collect();
        for ends in (0..words.len()).collect::<Vec<_>>().chunks(WORDS_AT_A_TIME) {
            let guesses = self.guess(ends.iter().map(|&end| words[..=end].to_vec()).collect())?;
            let found = guesses.into_iter().zip(ends).find_map(|(kind, &at)| Some((kind?, at)));
            if let Some((kind, at)) = found {
                return Ok(Some(Recognised { kind, word: Some(at) }));
            }
        }
        Ok(None)
    }
}
