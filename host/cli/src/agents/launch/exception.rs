//! The cases in which `run` leaves something out: the user's own options, settings and policy.

use std::path::PathBuf;

use super::invocation::Invocation;
use crate::agents::context::Context;
use crate::agents::definition::{Exception, Feature, Setting};
use crate::agents::document::{Document, Format};
use crate::agents::edit;
use crate::files;

#[derive(Default)]
pub struct InForce {
    pub withheld: Vec<Feature>,
    pub warnings: Vec<String>,
    pub refusal: Option<String>,
}

pub fn in_force(context: &Context, invocation: &Invocation) -> InForce {
    let mut found = InForce::default();
    for exception in &context.definition.launch.exceptions {
        let Some(cause) = cause(exception, context, invocation) else { continue };
        let explained = |reason: &String| format!("{reason} ({cause})");
        found.withheld.extend(&exception.without);
        found.warnings.extend(exception.reason.iter().map(explained));
        found.refusal = found.refusal.or(exception.refuses.as_ref().map(explained));
    }
    found
}

/// The word, variable or setting that makes it hold.
fn cause(exception: &Exception, context: &Context, invocation: &Invocation) -> Option<String> {
    let subcommand = invocation.subcommand(&context.definition.launch);
    let is_on =
        |name: &&String| context.variable(name).is_some_and(|it| it != "0" && it != "false");
    let word = (exception.subcommands.iter().find(|word| subcommand == Some(word)))
        .or_else(|| exception.options.iter().find(|option| invocation.has_option(option)))
        .or_else(|| exception.variables.iter().find(is_on));
    word.cloned().or_else(|| {
        let setting = exception.setting.as_ref()?;
        let mut documents = documents(context, invocation, &setting.source);
        let (file, _) = documents.find(|(_, document)| holds(setting, document.as_ref()))?;
        Some(setting.key.as_ref().map_or(file.clone(), |key| format!("{key} in {file}")))
    })
}

/// The name of each file of a source that exists, and its settings if they can be read.
pub fn documents(
    context: &Context,
    invocation: &Invocation,
    source: &str,
) -> impl Iterator<Item = (String, Option<Document>)> {
    let templates = context.definition.launch.sources.get(source).into_iter().flatten();
    let named = templates.filter_map(|template| with_option_value(template, invocation));
    named.flat_map(|name| {
        // An option may have the settings themselves in place of a file's name.
        if name.starts_with('{') && !name.starts_with("{folder}") {
            return vec![("the command".to_owned(), Document::parse(Format::Json, name).ok())];
        }
        let paths = context.path(&name).into_iter().flat_map(matching_files);
        paths.filter(|it| it.exists()).map(|it| (files::name(&it), Document::read(&it))).collect()
    })
}

/// Replaces such as `{--profile}` with that option's value; none if it is not given.
fn with_option_value(template: &str, invocation: &Invocation) -> Option<String> {
    let Some(start) = template.find("{-") else { return Some(template.to_owned()) };
    let (option, rest) = template[start + 1..].split_once('}')?;
    Some([&template[..start], invocation.value_of(option)?, rest].concat())
}

/// The last part of a path may be such as `*.json`.
fn matching_files(path: PathBuf) -> Vec<PathBuf> {
    let extension = path.file_name().and_then(|name| name.to_str()?.strip_prefix("*."));
    match extension.zip(path.parent()) {
        Some((extension, folder)) => files::with_extension(folder, extension),
        None => vec![path],
    }
}

fn holds(setting: &Setting, document: Option<&Document>) -> bool {
    let Some(key) = &setting.key else { return true };
    let value = document.and_then(|it| Some(it.get(&edit::path(key, &[]))?.value()));
    value.filter(|value| !value.is_null()).is_some_and(|value| {
        let mentions = |word: &String| value.to_string().contains(word);
        setting.is.as_ref().is_none_or(|wanted| value == *wanted)
            && setting.mentions.as_ref().is_none_or(mentions)
            && !setting.lacks.as_ref().is_some_and(mentions)
    })
}
