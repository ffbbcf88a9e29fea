//! Equipping an agent for one launch. Nothing here can fail the launch: what cannot be added is
//! left out, and a warning says so.

mod awaited;
mod chain;
mod exception;
mod invocation;
mod probe;
mod resume;

use std::collections::BTreeMap;

use peerage_providers::launch::Launch;

pub use self::awaited::AwaitedTools;
use self::exception::InForce;
pub(super) use self::invocation::Invocation;
pub use self::resume::{Conversation, Resumed, choose_conversation};
use super::context::{Context, Payload};
use super::definition::{Addition, Content, Definition, Feature};
use super::document::{Document, Format};
use super::edit::Undo;
use super::hook::{Followed, input_file};
use super::{Duties, setup};
use crate::files;
use crate::home::Home;

/// The agent that a command starts.
pub struct Recognised {
    pub kind: String,
    /// The word of the command that names it. None if only `--kind` says so.
    pub word: Option<usize>,
}

#[derive(Default)]
pub struct Equipped {
    pub warnings: Vec<String>,
    /// It should start peerage's MCP server.
    pub has_tools: bool,
    pub duties: Duties,
}

/// What the launch gets so far.
#[derive(Default)]
struct Added {
    arguments: Vec<String>,
    environment: BTreeMap<String, String>,
    features: Vec<Feature>,
    /// Each chained setting, and our assignment to it.
    chained: Vec<(String, String)>,
    /// `run` is to follow the journal.
    follows: bool,
}

/// With `bare`, it only sets the variables that keep a session out of a shared process.
/// `resumed` is the conversation that the command has been made to resume.
pub fn equip(
    home: &Home,
    agent: &Recognised,
    bare: bool,
    resumed: Option<&str>,
    launch: &mut Launch,
) -> Equipped {
    let kind = &agent.kind;
    let mut equipped = match Definition::find(home, kind) {
        Ok(Some(definition)) => {
            let invocation = Invocation::new(&launch.command, agent).behind(&definition.launch);
            let mut context = Context::new(home, &definition, invocation.assignments());
            context.session = resumed.map_or(context.session, str::to_owned);
            let has_file = definition.integration.input_file.is_some();
            context.input_file = has_file.then(|| input_file::new_path(&home.sockets()));
            equip_as(&context, &invocation, bare, resumed.is_some(), launch)
        }
        Ok(None) => Equipped::default(),
        Err(problem) => {
            let warning = format!("it starts without peerage's tools: {}", problem.reason);
            Equipped { warnings: vec![warning], ..Equipped::default() }
        }
    };
    equipped.warnings.retain(|_| !bare);
    equipped.warnings.iter_mut().for_each(|warning| *warning = format!("{kind}: {warning}"));
    equipped
}

fn equip_as(
    context: &Context,
    invocation: &Invocation,
    bare: bool,
    resumes: bool,
    launch: &mut Launch,
) -> Equipped {
    let definition = context.definition;
    let rules = &definition.launch;
    if invocation
        .subcommand(rules)
        .is_some_and(|word| rules.subcommands.iter().any(|it| it == word))
    {
        return Equipped::default();
    }
    let InForce { withheld, mut warnings, refusal } = exception::in_force(context, invocation);
    let is_set_up = !withheld.contains(&Feature::Hooks) && setup::has_hooks(context);
    warnings.extend(invocation.clears_environment().map(|option| {
        format!("`{option}` keeps `run`'s variables from it, so it may not get peerage's tools")
    }));
    let is_explained = !warnings.is_empty() || withheld.contains(&Feature::Tools);
    let mut additions: Vec<_> = rules.additions.iter().collect();
    additions.retain(|it| !it.gives.iter().any(|feature| withheld.contains(feature)));
    additions.retain(|it| !bare || (it.gives == [Feature::Isolation] && it.arguments.is_empty()));
    // A journal has no ids by which its reports and the hooks' could be told to be the same.
    additions.retain(|it| !(it.follow && is_set_up));

    let mut cause = None;
    additions.retain(|addition| {
        let obstacle = invocation.obstacle_to(addition);
        cause =
            cause.take().or(obstacle.clone().filter(|_| addition.gives.contains(&Feature::Tools)));
        obstacle.is_none()
    });
    let refused = probe::refused(context, invocation, &additions);
    let mut added = Added::default();
    for (addition, is_refused) in additions.into_iter().zip(refused) {
        if addition.gives == [Feature::Approval] && !added.features.contains(&Feature::Tools) {
            continue;
        }
        let outcome = match addition.option().filter(|_| is_refused) {
            Some(option) => Err(format!("this version does not take `{option}`")),
            None => added.take_in(context, invocation, addition),
        };
        match outcome {
            Err(why) if addition.gives.contains(&Feature::Tools) => cause = Some(why),
            Err(why) if addition.gives.contains(&Feature::Hooks) => {
                warnings.push(format!("it starts without peerage's hooks: {why}"));
            }
            Ok(()) | Err(_) => {}
        }
    }
    let follows_resumed = resumes && rules.resume.as_ref().is_some_and(|it| it.follow);
    if follows_resumed && !bare && !is_set_up {
        added.follows = true;
        added.features.push(Feature::Turns);
    }
    let file = definition.integration.input_file.clone().zip(context.input_file.clone());
    let file = file.filter(|_| added.features.contains(&Feature::Channel));
    if let Some((_, path)) = &file {
        added.environment.insert(input_file::VARIABLE.to_owned(), path.display().to_string());
    }
    if invocation.lacks_session_command && !added.arguments.is_empty() {
        added.arguments.splice(..0, rules.session_command.first().cloned());
    }
    added.chained.iter().for_each(|(key, ours)| invocation.reassign(launch, key, ours));
    invocation.extend(launch, &added.arguments, added.environment);
    let duties = Duties {
        has_hooks: is_set_up || added.features.contains(&Feature::Hooks),
        has_finishes: added.features.contains(&Feature::Turns),
        journal: added.follows.then(|| Followed::of(context)).flatten(),
        input_file: file,
        refusal,
    };

    let can_have_tools = definition.gives(Feature::Tools) || !definition.setup.is_empty();
    if bare || is_explained || !can_have_tools {
        return Equipped { warnings, has_tools: false, duties };
    }
    let has_tools = added.features.contains(&Feature::Tools) || setup::has_tools(context);
    if !has_tools {
        let cause = cause.unwrap_or("it takes them only from its own settings".into());
        let remedy = format!("; run `peerage setup {}` once", definition.kind);
        let remedy = if definition.setup.is_empty() { "" } else { &remedy };
        warnings.push(format!("it starts without peerage's tools: {cause}{remedy}"));
    } else if !duties.has_hooks && warnings.is_empty() && !withheld.contains(&Feature::Hooks) {
        warnings.extend(advice_not_yet_given(context));
    }
    Equipped { warnings, has_tools, duties }
}

fn advice_not_yet_given(context: &Context) -> Option<String> {
    let Definition { kind, launch, .. } = context.definition;
    let (gain, mark) = (launch.only_by_setup.as_ref()?, format!("advised-{kind}"));
    let mark = context.launch_files.join(mark);
    (!mark.exists() && files::replace_if_different(&mark, b"").is_ok())
        .then(|| format!("{gain} only after `peerage setup {kind}`"))
}

impl Added {
    fn take_in(
        &mut self,
        context: &Context,
        invocation: &Invocation,
        addition: &Addition,
    ) -> Result<(), String> {
        for (name, template) in &addition.files {
            let (path, text) = (context.launch_files.join(name), context.fill(template));
            files::replace_if_different(&path, text.as_bytes()).map_err(|it| it.reason)?;
        }
        for (name, content) in &addition.merge {
            let merged = self.merged(context, name, content);
            let merged = merged.map_err(|cause| format!("{name} cannot be added to: {cause}"))?;
            self.environment.insert(name.clone(), merged);
        }
        let unset =
            addition.environment.iter().filter(|(name, _)| context.variable(name).is_none());
        self.environment.extend(unset.map(|(name, value)| (name.clone(), context.fill(value))));
        for word in &addition.arguments {
            self.arguments.push(match addition.chain.as_ref().filter(|_| word == "{chain}") {
                Some(chain) => {
                    let ours = chain::assignment(context, invocation, chain);
                    self.chained.push((chain.key.clone(), ours.clone()));
                    ours
                }
                None => context.fill(word),
            });
        }
        self.follows |= addition.follow;
        self.features.extend(&addition.gives);
        Ok(())
    }

    /// The JSON in a variable, with ours beside the user's own.
    fn merged(&self, context: &Context, name: &str, content: &Content) -> Result<String, String> {
        let own = || context.variable(name).unwrap_or_default().to_string_lossy().into_owned();
        let text = self.environment.get(name).cloned().unwrap_or_else(own);
        let edit = match context.payload(content) {
            Payload::Edit(edit) => edit,
            Payload::File(whole) => return Ok(whole),
        };
        let mut document = Document::parse(Format::Json, text)?;
        edit.apply(&mut document, &mut Undo::default())?;
        Ok(document.text().to_owned())
    }
}
