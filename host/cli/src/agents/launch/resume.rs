//! Turning the command that last started an agent into one that resumes its conversation, or that
//! begins a new one.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use peerage_providers::launch::Condition;
use serde_json::json;

use super::{Invocation, Recognised};
use crate::agents::context::Context;
use crate::agents::definition::{Definition, LaunchRules, Resume};
use crate::agents::hook::find_file;
use crate::home::Home;

/// Another version of the agent may add nothing to a conversation as it loads it.
const LOADING_PATIENCE: Duration = Duration::from_secs(60);

/// The conversation that a launch is to be in.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Conversation<'a> {
    AsCommanded,
    Fresh,
    Resumed(&'a str),
}

/// A conversation that a command has been made to resume.
pub struct Resumed {
    pub id: String,
    /// While this holds, a prompt would go to a new conversation.
    pub is_loading: Option<Condition>,
}

/// Changes the command so that it gives the wanted conversation. With an error, the command is as it was.
pub fn choose_conversation(
    home: &Home,
    agent: &Recognised,
    wanted: Conversation,
    command: &mut Vec<OsString>,
) -> Result<Option<Resumed>, String> {
    let definition = match wanted {
        Conversation::AsCommanded => None,
        _ => Definition::find(home, &agent.kind).ok().flatten(),
    };
    let Some((definition, resume)) =
        definition.as_ref().and_then(|it| Some((it, it.launch.resume.as_ref()?)))
    else {
        return Ok(None);
    };
    let (invocation, rules) = (Invocation::new(command, agent), &definition.launch);
    let subcommand = invocation.subcommand(rules);
    let is_subcommand = |words: &[String]| words.iter().any(|it| Some(it.as_str()) == subcommand);
    let has_option =
        |words: &[String]| words.iter().any(|it| is_option(it) && invocation.has_option(it));
    if is_subcommand(&rules.subcommands)
        || is_subcommand(&resume.never)
        || has_option(&resume.never)
    {
        return Ok(None);
    }

    let Conversation::Resumed(id) = wanted else {
        // The words after such a subcommand name the conversation.
        let kept = kept_words(
            &invocation,
            (rules, resume),
            &resume.instead_of,
            is_subcommand(&resume.instead_of),
        );
        if kept.contains(&false) {
            *command = invocation.rewritten(&kept, &[]).ok_or(
                "its script chooses a conversation itself; for a new one, give another command",
            )?;
        }
        return Ok(None);
    };
    let context = Context::new(home, definition, invocation.assignments());
    // One that never had a turn is not saved, and the agent would refuse to start.
    let saved = resume.saved.as_ref().map(|path| find_saved(&context, path, id));
    if !is_plain(id) || !id.starts_with(&resume.id_prefix) || saved == Some(None) {
        return Ok(None);
    }
    let dropped = [&resume.instead_of[..], &resume.prompts].concat();
    let kept = kept_words(&invocation, (rules, resume), &dropped, !resume.keeps_words);
    let ours: Vec<_> = resume.arguments.iter().map(|it| it.replace("{conversation}", id)).collect();
    *command = invocation.rewritten(&kept, &ours).ok_or(
        "its conversation is not resumed, since that needs a change inside its script or wrapper",
    )?;
    let is_loading = saved.flatten().filter(|_| resume.loads_late).map(has_not_grown);
    Ok(Some(Resumed { id: id.to_owned(), is_loading }))
}

fn is_option(word: &str) -> bool {
    word.starts_with('-')
}

/// The agent has reported the id, and it is about to be an argument.
fn is_plain(id: &str) -> bool {
    id.starts_with(|it: char| it.is_ascii_alphanumeric())
        && id.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
}

fn find_saved(context: &Context, path: &str, id: &str) -> Option<PathBuf> {
    let facts = json!({
        "folder": context.folder().map(|it| it.to_string_lossy().into_owned()),
        "conversation": id,
        "short_conversation": id.get(..8),
    });
    find_file(path, &facts)
}

fn has_not_grown(file: PathBuf) -> Condition {
    let size = move || file.metadata().map(|it| it.len()).ok();
    let (before, began) = (size(), Instant::now());
    Box::new(move || began.elapsed() < LOADING_PATIENCE && size() == before)
}

/// What the word after an option is.
#[derive(Clone, Copy)]
enum Next {
    Word,
    Value {
        stays: bool,
        is_list: bool,
    },
    /// The profile does not list the option, which may take a value all the same.
    Unknown,
}

/// For each of the agent's arguments, whether it stays. Those in `dropped` go with their values, and
/// with `drops_words` so does all that is neither an option nor a value.
fn kept_words(
    invocation: &Invocation,
    (rules, resume): (&LaunchRules, &Resume),
    dropped: &[String],
    drops_words: bool,
) -> Vec<bool> {
    let has = |words: &[String], word: &str| words.iter().any(|it| it == word);
    let (mut next, mut is_past_options) = (Next::Word, false);
    let stays = |word: &String| {
        is_past_options |= word == "--";
        match std::mem::replace(&mut next, Next::Word) {
            _ if is_past_options => !drops_words,
            _ if is_option(word) => {
                let stays = !has(dropped, word.split('=').next().unwrap_or(word));
                let is_list = has(&resume.lists, word);
                if is_list || has(&rules.valued, word) || has(&resume.valued, word) {
                    next = Next::Value { stays, is_list };
                } else if stays && !word.contains('=') {
                    next = Next::Unknown;
                }
                stays
            }
            value @ Next::Value { stays, is_list } => {
                next = if is_list { value } else { Next::Word };
                stays
            }
            Next::Unknown if !word.contains(char::is_whitespace) => !has(dropped, word),
            Next::Unknown | Next::Word => !drops_words,
        }
    };
    invocation.arguments().iter().map(stays).collect()
}
