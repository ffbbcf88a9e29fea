//! Every change that `setup` or its removal makes, worked out before any is written.

use std::fs;
use std::path::{Path, PathBuf};

use peerage_host::Problem;

use super::file::Change;
use super::record::{self, Entry, Record};
use crate::agents::context::{Context, Payload};
use crate::agents::definition::{Content, Step};
use crate::agents::document::{Document, Format};
use crate::agents::edit::{Edit, HOOK_END, Undo};
use crate::files;

/// How the files that are all ours have started in every release.
const OWN_STARTS: [&str; 2] =
    ["// peerage's ", "---\nname: peerage\ndescription: Find, look at and"];

/// A file, and what is remembered of it.
struct Target {
    change: Change,
    key: String,
    entry: Entry,
}

pub struct Plan {
    targets: Vec<Target>,
    record: Change,
    /// The folders that were made for the record.
    record_folders: usize,
    wanted: bool,
    pub notes: Vec<String>,
}

impl Plan {
    pub fn new(context: &Context, wanted: bool) -> Result<Self, Problem> {
        let folder = context.folder().ok_or_else(|| {
            Problem::new(
                "no_home",
                "the agent's folder is not known; set HOME, or `integration.folder`",
            )
        })?;
        let mut record_file = Change::of(&folder.join(record::FILE_NAME))?;
        let mut record = Record::read(&record_file)?;
        let mut targets = read_targets(context, &mut record)?;
        if record_file.old.is_none() && targets.iter().any(Target::has_our_mark) {
            targets.iter_mut().for_each(|target| target.assume_ours(context, &folder));
            record.new_folders = possibly_new_folders(&record_file, context, &folder);
        }

        let mut notes = Vec::new();
        for step in &context.definition.setup {
            let payload = context.payload(&step.add);
            let chosen = chosen_path(context, step, &payload);
            let paths = paths(context, step);
            for target in targets.iter_mut().filter(|it| paths.contains(&it.change.path)) {
                let wanted = wanted && chosen.as_ref() == Some(&target.change.path);
                let before = target.change.new.clone();
                match &payload {
                    Payload::Edit(edit) => target.edit(edit, wanted)?,
                    Payload::File(text) => notes.extend(target.own(wanted.then_some(text))),
                }
                notes.extend(step.note.clone().filter(|_| wanted && target.change.new != before));
            }
        }

        let is_kept =
            |it: &&Target| wanted && it.change.new.is_some() && it.entry != Entry::default();
        record
            .files
            .extend(targets.iter().filter(is_kept).map(|it| (it.key.clone(), it.entry.clone())));
        record_file.new = record.text();
        Ok(Self { targets, record: record_file, record_folders: record.new_folders, wanted, notes })
    }

    pub fn changes(&self) -> impl Iterator<Item = &Change> {
        self.targets.iter().map(|target| &target.change).filter(|change| change.changes())
    }

    /// Writes all or, as far as it can, nothing.
    pub fn carry_out(&self) -> Result<(), Problem> {
        // The record is there for as long as anything that it describes.
        let mut changes: Vec<_> = self.changes().collect();
        if self.record.changes() {
            changes.insert(if self.wanted { 0 } else { changes.len() }, &self.record);
        }
        let written = changes.iter().enumerate().try_for_each(|(done, change)| {
            change.write(change.new.as_deref()).inspect_err(|_| {
                changes[..done].iter().rev().for_each(|it| drop(it.write(it.old.as_deref())));
            })
        });
        let made = self.targets.iter().map(|target| (&target.change, target.entry.new_folders));
        for (change, count) in made.chain([(&self.record, self.record_folders)]) {
            // Only an empty folder can be removed.
            change.folders().take(count).for_each(|folder| drop(fs::remove_dir(folder)));
        }
        written
    }
}

/// Whether the agent's own settings give it our tools.
pub fn has_tools(context: &Context) -> bool {
    let steps = &context.definition.setup;
    let server = steps.iter().find(|step| matches!(step.add, Content::Server(_)));
    let step = server.or_else(|| steps.iter().find(|step| matches!(step.add, Content::Plugin)));
    step.is_some_and(|step| is_taken(context, step))
}

/// Whether they give it our hooks as they are now, which report its turns.
pub fn has_hooks(context: &Context) -> bool {
    context.definition.setup.iter().any(|step| match context.payload(&step.add) {
        Payload::Edit(edit @ Edit::Hooks { .. }) => {
            paths(context, step).iter().filter_map(|path| Document::read(path)).any(|mut found| {
                let before = found.text().to_owned();
                edit.apply(&mut found, &mut Undo::default()).is_ok() && found.text() == before
            })
        }
        Payload::Edit(_) if step.add.has_hook() => is_taken(context, step),
        Payload::File(text) if matches!(step.add, Content::Plugin) || step.add.has_hook() => {
            paths(context, step)
                .iter()
                .any(|it| files::read_regular_text(it).is_ok_and(|it| it == text))
        }
        Payload::Edit(_) | Payload::File(_) => false,
    })
}

fn is_taken(context: &Context, step: &Step) -> bool {
    paths(context, step).iter().any(|path| match context.payload(&step.add) {
        Payload::Edit(edit) => Document::read(path).is_some_and(|it| edit.is_in(&it)),
        Payload::File(_) => path.is_file(),
    })
}

/// The step's usual file, then the one that it may prefer.
fn paths(context: &Context, step: &Step) -> Vec<PathBuf> {
    let usual = step.file.iter().find_map(|template| context.path(template));
    usual.into_iter().chain(step.prefer.iter().filter_map(|it| context.path(it))).collect()
}

fn chosen_path(context: &Context, step: &Step, payload: &Payload) -> Option<PathBuf> {
    let suits = |path: &Path| match payload {
        Payload::Edit(edit) => Document::read(path).is_some_and(|it| edit.belongs_in(&it)),
        Payload::File(_) => path.exists(),
    };
    paths(context, step)
        .into_iter()
        .reduce(|usual, other| if suits(&other) { other } else { usual })
}

/// Takes each file's entry out of the record.
fn read_targets(context: &Context, record: &mut Record) -> Result<Vec<Target>, Problem> {
    let home = context.user_home().unwrap_or_default();
    let mut targets: Vec<Target> = Vec::new();
    for path in context.definition.setup.iter().flat_map(|step| paths(context, step)) {
        if targets.iter().all(|target| target.change.path != path) {
            let key = files::name(path.strip_prefix(&home).unwrap_or(&path));
            let entry = record.files.remove(&key).unwrap_or_default();
            targets.push(Target { change: Change::of(&path)?, key, entry });
        }
    }
    Ok(targets)
}

/// Those in the user's home or in the agent's folder.
fn possibly_new_folders(change: &Change, context: &Context, folder: &Path) -> usize {
    let home = context.user_home().unwrap_or_default();
    let is_below = |it: &Path, top: &Path| it.starts_with(top) && it != top;
    let is_linked = change.target != change.path;
    change
        .folders()
        .take_while(|it| !is_linked && (is_below(it, &home) || is_below(it, folder)))
        .count()
}

impl Target {
    fn starts_as_ours(&self) -> bool {
        let text = self.change.old.as_deref().unwrap_or_default().replace("\r\n", "\n");
        OWN_STARTS.iter().any(|start| text.starts_with(start))
    }

    fn has_our_mark(&self) -> bool {
        self.starts_as_ours() || self.change.old.as_ref().is_some_and(|it| it.contains(HOOK_END))
    }

    /// For a set-up that left no record, as the first release's did.
    fn assume_ours(&mut self, context: &Context, folder: &Path) {
        let Some(text) = &self.change.old else { return };
        self.entry = Entry {
            undo: Undo::everything(),
            blank: None,
            digest: self.starts_as_ours().then(|| record::digest(text)),
            new_folders: possibly_new_folders(&self.change, context, folder),
        };
    }

    fn note_new_folders(&mut self) {
        self.entry.new_folders = self.entry.new_folders.max(self.change.missing_folders());
    }

    fn edit(&mut self, edit: &Edit, wanted: bool) -> Result<(), Problem> {
        let path = self.change.path.clone();
        let invalid = |cause: String| {
            let advice = "nothing was changed. Correct it and run this again";
            files::invalid(&path, &format!("{}; {advice}", cause.trim()))
        };
        let text = self.change.new.clone().unwrap_or_default();
        let mut document = Document::parse(Format::of(&path), text.clone()).map_err(invalid)?;
        if wanted {
            if document.root().children.is_empty() && !document.root().has_brackets() {
                self.entry.blank.clone_from(&self.change.new);
            }
            self.note_new_folders();
            edit.apply(&mut document, &mut self.entry.undo).map_err(invalid)?;
        } else {
            edit.revert(&mut document, &self.entry.undo).map_err(invalid)?;
        }
        if document.text() == text {
            return Ok(());
        }
        let blank = &self.entry.blank;
        self.change.new = match document.without_empty_root().filter(|_| self.entry.undo.added(&[]))
        {
            Some(rest) if rest.trim() == blank.as_deref().unwrap_or_default().trim() => {
                blank.clone()
            }
            _ => Some(document.text().to_owned()),
        };
        Ok(())
    }

    /// Writes or removes a file that is all ours. One that the user wrote or changed stays, with a note.
    fn own(&mut self, text: Option<&String>) -> Option<String> {
        let found = self.change.old.as_deref().map(record::digest);
        if found.is_some() && found != self.entry.digest {
            let is_news =
                text.map_or(self.entry.digest.is_some(), |it| found != Some(record::digest(it)));
            return is_news.then(|| {
                format!("{} is yours, and stays as it is.", files::name(&self.change.path))
            });
        }
        if text.is_some() {
            self.note_new_folders();
        }
        self.entry.digest = text.map(|text| record::digest(text));
        self.change.new = text.cloned();
        None
    }
}
