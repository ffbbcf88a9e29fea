//! Takes parsed arguments to the command that they name.

use peerage_host::Problem;

use crate::arguments::{Acting, Arguments, Ask, Collect, Command, Messages};
use crate::client::Client;
use crate::commands::*;
use crate::home::Home;
use crate::report::Report;
use crate::{agents, demo, mcp, watch};

pub fn perform(Arguments { format, goal_id, command }: Arguments) -> Result<Report, Problem> {
    let mut client = Client::new(Home::find()?, goal_id);
    client.caller.acting_as = acting(&command).and_then(|acting| acting.agent_id.clone());
    let client = &client;
    let report = match command {
        Command::Init(init) => registry::init(client, &init),
        Command::Register(register) => registry::register(client, &register),
        Command::Unregister { agent, from_goal } => {
            registry::unregister(client, &agent.name, from_goal.as_deref())
        }
        Command::Rename { agent, renaming: new } => {
            renaming::rename_agent(client, &agent.name, &new.to, new.resume)
        }
        Command::Goals { order } => goals::perform(client, order),
        Command::Events(options) => events::events(client, &options, format),
        Command::Run(run) => run::run(client, run),
        Command::Start(options) => team::start(client, options),
        Command::Stop(options) => team::stop(client, options),
        Command::Focus(agent) => team::focus(client, &agent.name),
        Command::Bind { agent, location, kind } => run::bind(client, &agent.name, &location, kind),
        Command::Directory(directory) => directory::list(client, directory, format),
        Command::Observe { agent, source, lines, .. } => {
            presence::observe(client, agent.name, source, lines)
        }
        Command::Transcript { agent, turns, .. } => {
            transcript::transcript(client, agent.name, turns)
        }
        Command::Ask(options) => ask::ask(client, &options, format),
        Command::Collect(options) => ask::collect(client, &options, format),
        Command::Send { outgoing, patience } => {
            messages::send(client, &outgoing, &patience, format)
        }
        Command::Reply { id, text, letter, patience } => {
            messages::reply(client, id, &text, &letter, &patience)
        }
        Command::Receipt { id, patience, .. } => messages::receipt(client, id, &patience),
        Command::Log { agent, before, limit, .. } => {
            messages::log(client, peerage_host::LogQuery { agent, before, limit })
        }
        Command::Inbox { agent, mark_read, .. } => inbox::inbox(client, agent, mark_read, format),
        Command::Wait { agent, until, timeout, .. } => {
            presence::wait(client, agent.name, &until, timeout)
        }
        Command::Messages(switch) => messages::switch(client, switch),
        Command::Explain { agent, capture: false } => presence::explain(client, agent.name),
        Command::Explain { agent, capture: true } => classify::capture(client, agent.name),
        Command::Classify { file, kind, profile } => {
            classify::classify(&client.home, &file, kind, profile.as_deref())
        }
        Command::Profile(order) => profile::perform(client, order),
        Command::Mcp { agents_only } => {
            agents::AwaitedTools::arrive(&client.home);
            mcp::serve(client, agents_only)
        }
        Command::Setup { kind, remove, dry_run } => agents::setup(client, &kind, remove, dry_run),
        Command::Watch { notify, notices } => watch::watch(client, notify, notices, format),
        Command::Summary => watch::summary(client),
        Command::Link(order) => link::perform(client, order),
        Command::Daemon(_) if client.home.is_hosts() => Err(host::has_no_daemon(&client.home)),
        Command::Daemon(order) => daemon::perform(client, order),
        Command::Doctor => Ok(doctor::examine(client)),
        Command::Demo => demo::show(format),
        Command::Conform(options) => conform::check(options),
        Command::Completions { shell } => manual::completions(&shell),
        Command::Man => manual::page(format),
        Command::Hook(hook) => {
            Ok(agents::hook(client, &hook.event, hook.kind.as_deref(), &hook.chained))
        }
        Command::Host(step) => host::perform(step),
        Command::InPane(step) => team::in_pane(&client.home, step),
        Command::Probe { folder, place } => {
            peerage_conform::probe(&folder, place).map(|()| Report::default())
        }
        Command::ScriptedAgent => demo::act(),
    };
    // A file that is not in force may be the very cause of a refusal.
    let warnings = client.warnings();
    if report.is_err() {
        warnings.iter().for_each(|warning| crate::report::warn(warning));
    }
    report.map(|report| Report { warnings, ..report })
}

fn acting(command: &Command) -> Option<&Acting> {
    match command {
        Command::Events(events) => Some(&events.acting),
        Command::Directory(directory) => Some(&directory.acting),
        Command::Send { outgoing, .. } | Command::Ask(Ask { outgoing, .. }) => {
            Some(&outgoing.letter.acting)
        }
        Command::Reply { letter, .. } => Some(&letter.acting),
        Command::Observe { acting, .. }
        | Command::Transcript { acting, .. }
        | Command::Collect(Collect { acting, .. })
        | Command::Messages(Messages::Cancel { acting, .. })
        | Command::Receipt { acting, .. }
        | Command::Log { acting, .. }
        | Command::Inbox { acting, .. }
        | Command::Wait { acting, .. } => Some(acting),
        _ => None,
    }
}
