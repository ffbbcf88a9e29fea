//! The user's command: the agent's own words in it, and the place for ours.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use peerage_providers::launch::Launch;

use super::Recognised;
use crate::agents::definition::{Addition, LaunchRules};

/// The agent's name is sought only so far into a shell script.
const SCRIPT_HEAD_BYTES: usize = 4096;
const SCRIPT_RUNNERS: [&str; 10] =
    ["ash", "bash", "dash", "fish", "ksh", "npm", "npx", "pnpm", "sh", "zsh"];
/// Launchers' options that start a command with an empty environment.
const CLEARING_OPTIONS: [&str; 3] = ["-i", "--ignore-environment", "--clearenv"];

#[derive(Clone, Copy)]
enum Place {
    /// After this word.
    Word(usize),
    /// At this offset of the shell script in this word.
    Script(usize, usize),
    /// In a wrapper that is not known, an argument could reach anything.
    Unknown,
}

pub struct Invocation {
    command: Vec<OsString>,
    place: Place,
    /// The words before the agent's name and after it, as far as they can be told.
    before: Vec<String>,
    arguments: Vec<String>,
    /// Options for its session would need that subcommand before them.
    pub lacks_session_command: bool,
}

impl Invocation {
    pub fn new(command: &[OsString], agent: &Recognised) -> Self {
        let words: Vec<_> = command.iter().map(|it| it.to_string_lossy().into_owned()).collect();
        let known = agent.word.and_then(|at| {
            if !is_script(&words[..at]) {
                return Some((Place::Word(at), words[..at].to_vec(), words[at + 1..].to_vec()));
            }
            let script = command[at].to_str()?;
            let (offset, inner) = end_of_name(script, &agent.kind)?;
            let arguments = shlex::split(&script[offset..])?;
            Some((Place::Script(at, offset), [&words[..at], &inner].concat(), arguments))
        });
        let (place, before, arguments) = known.unwrap_or_else(|| {
            let mut parts =
                words.iter().flat_map(|word| word.split_whitespace()).map(str::to_owned);
            let before = parts.by_ref().take_while(|part| file_name(part) != agent.kind).collect();
            (Place::Unknown, before, parts.collect())
        });
        Self { command: command.to_vec(), place, before, arguments, lacks_session_command: false }
    }

    /// Takes the subcommand that starts a session for a part of the agent's name.
    pub fn behind(mut self, rules: &LaunchRules) -> Self {
        let Some(word) = self.arguments.first().filter(|it| rules.session_command.contains(it))
        else {
            return Self { lacks_session_command: self.arguments.is_empty(), ..self };
        };
        self.place = match self.place {
            Place::Word(at) => Place::Word(at + 1),
            Place::Script(at, offset) => {
                let script = self.command[at].to_string_lossy();
                let rest = script[offset..].trim_start().strip_prefix(word.as_str());
                rest.map_or(Place::Unknown, |rest| Place::Script(at, script.len() - rest.len()))
            }
            Place::Unknown => Place::Unknown,
        };
        self.arguments.remove(0);
        self
    }

    /// The variables that the command sets for the agent.
    pub fn assignments(&self) -> Vec<(String, String)> {
        let pairs = self.before.iter().filter_map(|word| word.split_once('='));
        pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    pub fn has_option(&self, option: &str) -> bool {
        self.own_words().any(|word| word.split('=').next() == Some(option))
    }

    /// What an option was last given, in its own word or the next.
    pub fn value_of(&self, option: &str) -> Option<&str> {
        let next_words = self.own_words().skip(1).map(Some).chain([None]);
        let values = self.own_words().zip(next_words).filter_map(|(word, next)| {
            let rest = word.strip_prefix(option)?;
            if rest.is_empty() { next } else { rest.strip_prefix('=') }
        });
        values.last()
    }

    /// The last `KEY=VALUE` for this key, alone in its word or joined to an option.
    pub fn assignment_of(&self, key: &str) -> Option<&str> {
        self.own_words().filter_map(|word| assignment_in(word, key)).last()
    }

    /// Puts ours in the place of each such assignment of the user's, which would have the last word.
    pub fn reassign(&self, launch: &mut Launch, key: &str, assignment: &str) {
        for word in self.own_words() {
            let Some(theirs) = assignment_in(word, key) else { continue };
            let restated = [&word[..word.len() - theirs.len()], assignment].concat();
            let same = launch.command.iter_mut().filter(|it| *it == word);
            same.for_each(|it| *it = restated.as_str().into());
        }
    }

    /// The first word that is neither an option nor an option's value.
    pub fn subcommand(&self, rules: &LaunchRules) -> Option<&str> {
        let mut words = self.own_words().peekable();
        while !rules.valued.is_empty()
            && let Some(option) = words.next_if(|word| word.starts_with('-'))
        {
            words.next_if(|value| {
                !value.starts_with('-') && rules.valued.iter().any(|it| it == option)
            });
        }
        words.next()
    }

    /// After `--` all is the user's prompt.
    pub fn own_words(&self) -> impl Iterator<Item = &str> {
        self.arguments.iter().map(String::as_str).take_while(|&word| word != "--")
    }

    /// The option, such as that of `env -i`, that keeps `run`'s variables from the agent.
    pub fn clears_environment(&self) -> Option<&str> {
        let mut launcher = "";
        self.before.iter().map(String::as_str).find(|word| {
            launcher = if word.starts_with('-') { launcher } else { file_name(word) };
            CLEARING_OPTIONS.contains(word) && (launcher == "env" || word.starts_with("--"))
        })
    }

    /// Why an addition could not reach the agent.
    pub fn obstacle_to(&self, addition: &Addition) -> Option<String> {
        if !addition.arguments.is_empty() && matches!(self.place, Place::Unknown) {
            return Some("it is not known how this command passes options on to it".into());
        }
        if let (Place::Script(..), Some(chain)) = (self.place, &addition.chain)
            && self.assignment_of(&chain.key).is_some()
        {
            return Some(format!("this command sets {} itself", chain.key));
        }
        let is_lost = |name: &&String| match self.place {
            Place::Word(_) => false,
            Place::Script(..) | Place::Unknown => {
                self.assignments().iter().any(|it| it.0 == **name)
            }
        };
        let name = addition.merge.keys().find(is_lost)?;
        Some(format!("this command sets {name} itself"))
    }

    /// The command up to the agent's name, and then these arguments alone.
    pub fn with_only(&self, arguments: &[String]) -> Vec<OsString> {
        match self.place {
            Place::Word(at) => self.command[..=at]
                .iter()
                .cloned()
                .chain(arguments.iter().map(Into::into))
                .collect(),
            Place::Script(at, offset) => {
                let script =
                    self.command[at].to_string_lossy()[..offset].to_owned() + &quoted(arguments);
                self.command[..at].iter().cloned().chain([script.into()]).collect()
            }
            Place::Unknown => Vec::new(),
        }
    }

    pub fn arguments(&self) -> &[String] {
        &self.arguments
    }

    /// The command with those of the agent's arguments that are `kept`, and with `ours`. Nothing is
    /// taken out of a script.
    pub fn rewritten(&self, kept: &[bool], ours: &[String]) -> Option<Vec<OsString>> {
        let mut command = self.command.clone();
        match self.place {
            Place::Word(at) => {
                let theirs = command.split_off(at + 1).into_iter().zip(kept);
                command.extend(theirs.filter_map(|(word, &is_kept)| is_kept.then_some(word)));
                let end = command[at..]
                    .iter()
                    .position(|it| it == "--")
                    .map_or(command.len(), |it| at + it);
                command.splice(end..end, ours.iter().map(Into::into));
            }
            Place::Script(at, offset) if !kept.contains(&false) => {
                let mut script = command[at].to_string_lossy().into_owned();
                script.insert_str(offset, &quoted(ours));
                command[at] = script.into();
            }
            Place::Script(..) | Place::Unknown => return None,
        }
        Some(command)
    }

    /// Ours go before the user's arguments, so that theirs have the last word.
    pub fn extend(
        &self,
        launch: &mut Launch,
        arguments: &[String],
        environment: BTreeMap<String, String>,
    ) {
        let environment = environment.into_iter().map(|(name, value)| (name.into(), value.into()));
        launch.environment.extend(environment);
        match self.place {
            Place::Word(at) => {
                launch.command.splice(at + 1..at + 1, arguments.iter().map(Into::into));
                restate_variables(launch, at);
            }
            Place::Script(at, offset) => {
                let mut script = self.command[at].to_string_lossy().into_owned();
                script.insert_str(offset, &quoted(arguments));
                launch.command[at] = script.into();
            }
            Place::Unknown => {}
        }
    }
}

fn assignment_in<'a>(word: &'a str, key: &str) -> Option<&'a str> {
    let value = match word.strip_prefix("--") {
        Some(long) => long.split_once('=')?.1,
        None if word.starts_with('-') => word.get(2..)?.trim_start_matches('='),
        None => word,
    };
    (value.split_once('=')?.0.trim() == key).then_some(value)
}

/// Where `env NAME=VALUE` would undo one of the launch's variables, puts ours in its place.
fn restate_variables(launch: &mut Launch, program: usize) {
    for (name, value) in &launch.environment {
        let mut assignment = name.clone();
        assignment.push("=");
        let start = assignment.clone();
        assignment.push(value);
        let is_assignment =
            |it: &&mut OsString| it.as_encoded_bytes().starts_with(start.as_encoded_bytes());
        launch.command[..program]
            .iter_mut()
            .filter(is_assignment)
            .for_each(|it| it.clone_from(&assignment));
    }
}

/// Whether the word that follows these is a shell script.
fn is_script(before: &[String]) -> bool {
    let shell = before.iter().position(|word| SCRIPT_RUNNERS.contains(&file_name(word)));
    let mut options =
        before[shell.unwrap_or(before.len())..].iter().filter_map(|it| it.strip_prefix('-'));
    options.any(|letters| !letters.starts_with('-') && letters.contains('c'))
}

/// Where the agent's name ends in a script, and the words before it. Only a change of folder may
/// come first, since a probe runs that part again.
fn end_of_name(script: &str, kind: &str) -> Option<(usize, Vec<String>)> {
    let blanks = script.match_indices([' ', '\t', '\n', ';']).map(|(at, _)| at);
    let mut ends = blanks.chain([script.len()]).take_while(|&at| at <= SCRIPT_HEAD_BYTES);
    ends.find_map(|end| {
        let head = &script[..end];
        let is_change_of_folder = |part: &&str| part.trim_start().starts_with("cd ");
        let mut parts: Vec<_> = head.split("&&").flat_map(|part| part.split(';')).collect();
        let last = parts.pop().filter(|it| !is_change_of_folder(it))?;
        let is_plain = parts.iter().all(is_change_of_folder)
            && !head.contains(['`', '(', '|', '<', '>', '#', '\n', '\\'])
            && !last.contains('&');
        let mut words = shlex::split(last).filter(|_| is_plain)?;
        words.pop().filter(|name| file_name(name) == kind && !name.contains('='))?;
        Some((end, words))
    })
}

fn quoted(arguments: &[String]) -> String {
    arguments.iter().map(|word| format!(" '{}'", word.replace('\'', r"'\''"))).collect()
}

fn file_name(word: &str) -> &str {
    Path::new(word).file_name().and_then(|name| name.to_str()).unwrap_or(word)
}
