//! The cases in which `run` leaves something out: the user's own options, settings and policy.

use std::path::{Path, PathBuf};

use super::invocation::Invocation;
use crate::agents::context::Context;
use crate::agents::definition::{Exception, Feature, Setting};
use crate::agents::document::Document;
use crate::agents::edit;
use crate::files;

/// What is withheld, and the reasons that the user is told.
pub fn in_force(context: &Context, invocation: &Invocation) -> (Vec<Feature>, Vec<String>) {
    let (mut withheld, mut warnings) = (Vec::new(), Vec::new());
    for exception in &context.definition.launch.exceptions {
        let Some(cause) = cause(exception, context, invocation) else { continue };
        withheld.extend(&exception.without);
        warnings.extend(exception.reason.iter().map(|reason| format!("{reason} ({cause})")));
    }
    (withheld, warnings)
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
        let templates = context.definition.launch.sources.get(&setting.source)?;
        let mut paths = templates.iter().filter_map(|it| context.path(it)).flat_map(matching_files);
        let file = files::name(&paths.find(|path| holds(setting, path))?);
        Some(setting.key.as_ref().map_or(file.clone(), |key| format!("{key} in {file}")))
    })
}

/// The last part of a path may be such as `*.json`.
fn matching_files(path: PathBuf) -> Vec<PathBuf> {
    let extension = path.file_name().and_then(|name| name.to_str()?.strip_prefix("*."));
    match extension.zip(path.parent()) {
        Some((extension, folder)) => files::with_extension(folder, extension),
        None => vec![path],
    }
}

fn holds(setting: &Setting, path: &Path) -> bool {
    let Some(key) = &setting.key else { return path.exists() };
    let value = Document::read(path).and_then(|it| Some(it.get(&edit::path(key, &[]))?.value()));
    value.filter(|value| !value.is_null()).is_some_and(|value| {
        let mentions = |word: &String| value.to_string().contains(word);
        setting.is.as_ref().is_none_or(|wanted| value == *wanted)
            && setting.mentions.as_ref().is_none_or(mentions)
            && !setting.lacks.as_ref().is_some_and(mentions)
    })
}
