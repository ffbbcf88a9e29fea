//! The command line. Help, the manual and completions all come from here.

mod host;
mod link;
mod profile;
mod team;

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use clap_complete::{ArgValueCandidates, ArgValueCompleter};
use jiff::{SignedDuration, Span, Timestamp, Zoned, civil};
use peerage_host::Mode;

pub use self::host::{Host, HostedAgent};
pub use self::link::{Access, Link};
pub use self::profile::Profile;
pub use self::team::{InPane, Start, Starter, Stop};
use crate::agents::KindParser;
use crate::completion::{agent_lists, agent_names, goal_names};
pub use crate::report::Format;

/// Lets coding agents in terminals find, read and safely message one another.
#[derive(Debug, Parser)]
#[command(
    name = "peerage",
    version,
    after_help = "Examples:
  peerage run --register api -- codex     start an agent under a name
  peerage ls                              who is there, and what each is doing
  peerage ask api 'Do the tests pass?'    delivered once that is safe; prints the answer
  peerage send api 'The schema changed.'  the same, with no answer
  peerage demo                            all of it, with scripted agents

Exit status: 0 accepted or answered, 1 refused or failed, 2 wrong usage, 3 outcome unknown."
)]
pub struct Arguments {
    /// With json, one document on standard output, for refusals too
    #[arg(long, global = true, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,
    /// The goal, where your binding, the project or there being only one does not settle it
    #[arg(long, global = true, value_name = "GOAL", add = ArgValueCandidates::new(goal_names))]
    pub goal_id: Option<String>,
    #[command(subcommand)]
    pub command: Command,
}

// Only the chosen command's arguments are built, since hooks and status bars start us often.
#[derive(Debug, Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Make a goal, with a registry of its own or one that it follows
    #[command(after_help = "Examples:
  peerage init --goal-id shop api docs
  peerage init --goal-id shop --registry team.json
  peerage init --goal-id shop --loopx")]
    Init(Init),
    /// Add an agent to a goal, or change what it is for and may reach
    #[command(after_help = "Examples:
  peerage register docs --about 'Keeps the manual true'
  peerage register lead --steward-of billing")]
    Register(Register),
    /// Take an agent off a goal
    #[command(after_help = "Examples:
  peerage unregister docs
  peerage unregister lead --from-goal billing")]
    Unregister {
        #[command(flatten)]
        agent: Agent,
        /// Only end its stewardship of, or delegation to, this other goal
        #[arg(long, value_name = "GOAL")]
        from_goal: Option<String>,
    },
    /// Give an agent another name. It goes on running, and its messages follow
    #[command(after_help = "Example:\n  peerage rename w1 api")]
    Rename {
        #[command(flatten)]
        agent: Agent,
        #[command(flatten)]
        renaming: Renaming,
    },
    /// List the goals, or rename or remove one
    #[command(after_help = "Examples:
  peerage goals
  peerage goals rename shop-2 billing
  peerage goals remove spike")]
    Goals {
        #[command(subcommand)]
        order: Option<Goals>,
    },
    /// Start an agent in this terminal, under a registered name
    #[command(after_help = "Examples:
  peerage run api -- codex
  peerage run --register docs -- claude --continue")]
    Run(Run),
    /// Open a pane beside you, and run an agent in it
    Start(Start),
    /// End an agent that peerage started
    Stop(Stop),
    /// Go to an agent's pane
    Focus(Agent),
    /// Give a name to an agent that is running already
    #[command(after_help = "Examples:
  peerage bind api %3
  peerage bind api work:1.0@/tmp/tmux-1000/other
  peerage bind api herdr:w1:p2")]
    Bind {
        #[command(flatten)]
        agent: Agent,
        /// [PROVIDER:]TARGET[@/SOCKET]; the provider is tmux unless another is named
        location: String,
        /// The profile to read its screen with; guessed from its command
        #[arg(long)]
        kind: Option<String>,
    },
    /// List a goal's agents, what each is doing, and what waits for it
    #[command(
        visible_alias = "ls",
        after_help = "Examples:
  peerage ls
  peerage directory --agent-id api --format json
  peerage directory --registry status.json --now 2026-03-10T12:00:00Z"
    )]
    Directory(Directory),
    /// Show one agent's state and, on request, text from its terminal
    #[command(after_help = "Examples:
  peerage observe api
  peerage observe api --source recent --lines 100")]
    Observe {
        #[command(flatten)]
        agent: Agent,
        /// Where the text comes from [default with --lines: visible]
        #[arg(long, value_enum)]
        source: Option<Source>,
        /// The most lines of text [default with --source: 40]
        #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
        lines: Option<u32>,
        #[command(flatten)]
        acting: Acting,
    },
    /// Show an agent's last turns: each prompt, and the text that it ended with
    #[command(after_help = "Example:\n  peerage transcript api --turns 1")]
    Transcript {
        #[command(flatten)]
        agent: Agent,
        /// How many, up to 100 [default: 5]
        #[arg(long, value_name = "N")]
        turns: Option<u32>,
        #[command(flatten)]
        acting: Acting,
    },
    /// Ask an agent, stay until the request ends, and print the answer
    #[command(
        override_usage = "peerage ask [OPTIONS] <AGENT> <TEXT>\n       peerage ask [OPTIONS] --everyone <TEXT>",
        after_help = "Examples:
  peerage ask api 'Which tests fail?' > failures.txt
  git diff | peerage ask api,docs - --timeout 20m
  id=$(peerage ask api 'Run the suite.' --no-wait)

Exit status: 0 answered or finished, 1 refused, interrupted, exited or dropped, 3 still open."
    )]
    Ask(Ask),
    /// Wait for requests to end, and print their answers
    #[command(after_help = "Examples:
  peerage collect msg_1f0c5a9e42d7
  peerage collect $ids --any --timeout 5m --format json

Exit status: 0 answered or finished, 1 refused, interrupted, exited or dropped, 3 still open.")]
    Collect(Collect),
    /// Send a message that needs no answer. It is stored at once, and written when that is safe
    #[command(
        override_usage = "peerage send [OPTIONS] <AGENT> <TEXT>\n       peerage send [OPTIONS] --everyone <TEXT>",
        after_help = "Examples:
  peerage send api,docs 'The schema has changed.'
  peerage send --everyone 'Rebase on main.'
  git diff | peerage send reviewer - --key review-1 --wait"
    )]
    Send {
        #[command(flatten)]
        outgoing: Outgoing,
        #[command(flatten)]
        patience: Patience,
    },
    /// Answer a message that you were sent
    #[command(after_help = "Example:\n  peerage reply msg_1f0c5a9e42d7 'Done: 14 tests pass.'")]
    Reply {
        id: String,
        /// The message, or - for standard input
        #[arg(allow_hyphen_values = true, value_parser = first_word)]
        text: String,
        #[command(flatten)]
        letter: Letter,
        #[command(flatten)]
        patience: Patience,
    },
    /// Show what is known of a message, and how a request ended
    #[command(after_help = "Example:\n  peerage receipt msg_1f0c5a9e42d7 --wait --timeout 2m")]
    Receipt {
        id: String,
        #[command(flatten)]
        patience: Patience,
        #[command(flatten)]
        acting: Acting,
    },
    /// List past messages, oldest first
    #[command(after_help = "Example:\n  peerage log api --limit 10")]
    Log {
        /// Only messages from or to this agent
        #[arg(add = ArgValueCandidates::new(agent_names))]
        agent: Option<String>,
        /// Only messages older than this one
        #[arg(long, value_name = "ID")]
        before: Option<String>,
        /// The newest this many, up to 1000 [default: 50]
        #[arg(long)]
        limit: Option<u32>,
        #[command(flatten)]
        acting: Acting,
    },
    /// Show what has happened: starts, dialogs, exits, messages and endings
    #[command(after_help = "Examples:
  peerage events --since 2h
  peerage events --since 0 --follow --format json")]
    Events(Events),
    /// Show waiting messages. An agent's call marks its own read; the operator's only looks
    #[command(after_help = "Examples:\n  peerage inbox\n  peerage inbox docs")]
    Inbox {
        #[arg(add = ArgValueCandidates::new(agent_names))]
        agent: Option<String>,
        /// Mark the operator's own messages read
        #[arg(long)]
        mark_read: bool,
        #[command(flatten)]
        acting: Acting,
    },
    /// Wait until the agent that is running now changes to a state
    #[command(after_help = "Example:\n  peerage wait api --until idle --timeout 10m")]
    Wait {
        #[command(flatten)]
        agent: Agent,
        /// One or more states [default: idle,blocked]
        #[arg(long, value_enum, value_name = "STATE", value_delimiter = ',', ignore_case = true)]
        until: Vec<Until>,
        /// Such as 30, 500ms or 10m
        #[arg(long, value_name = "TIME", value_parser = duration, default_value = "10m")]
        timeout: Duration,
        #[command(flatten)]
        acting: Acting,
    },
    /// See, pause, resume, cancel or clear deliveries
    #[command(
        subcommand,
        after_help = "Examples:\n  peerage messages pause\n  peerage messages cancel msg_1f0c5a9e42d7\n  peerage messages clear api"
    )]
    Messages(Messages),
    /// Say which cue gave an agent's state, and why its messages wait
    #[command(
        after_help = "Examples:\n  peerage explain api\n  peerage explain api --capture > idle.json"
    )]
    Explain {
        #[command(flatten)]
        agent: Agent,
        /// Print its screen in the form that `classify` reads
        #[arg(long)]
        capture: bool,
    },
    /// Say what a profile makes of a captured screen
    #[command(after_help = "Examples:
  peerage classify idle.json --kind codex
  peerage classify idle.json --profile mine.toml")]
    Classify {
        /// A capture, or - for standard input
        file: PathBuf,
        #[arg(long, required_unless_present = "profile")]
        kind: Option<String>,
        /// A profile to try, before it is installed
        #[arg(long, value_name = "FILE")]
        profile: Option<PathBuf>,
    },
    /// Write a profile for an agent that has none, step by step, and check it
    #[command(
        subcommand,
        after_help = "Examples:
  peerage run --register mine -- my-agent    in one terminal
  peerage profile new mine my-agent.toml     in another
  peerage profile check my-agent.toml --install"
    )]
    Profile(Profile),
    /// Serve peerage's tools to an agent, over MCP on standard input and output
    Mcp {
        /// Refuse a caller that is not a bound agent, which would otherwise be the operator
        #[arg(long)]
        agents_only: bool,
    },
    /// Install the MCP server, hooks and skill in an agent's own settings
    #[command(
        after_help = "Examples:\n  peerage setup codex --dry-run\n  peerage setup codex --remove"
    )]
    Setup {
        #[arg(value_parser = KindParser)]
        kind: String,
        /// Take them out again
        #[arg(long)]
        remove: bool,
        /// Show the change, and make none
        #[arg(long)]
        dry_run: bool,
    },
    /// Watch a goal live or, outside a project, all of them
    #[command(
        after_help = "Example:\n  peerage watch --notify 'notify-send peerage \"$PEERAGE_NOTICE\"'"
    )]
    Watch {
        /// A shell command to run when an agent needs you; see docs/settings.md
        #[arg(long, value_name = "COMMAND")]
        notify: Option<String>,
        /// No dashboard: print a line for each notice
        #[arg(long)]
        notices: bool,
    },
    /// Print one line for a status bar. It starts no daemon
    #[command(after_help = "Example, in tmux.conf:\n  set -g status-right '#(peerage summary)'")]
    Summary,
    /// Share a goal with other machines, through a NATS server
    #[command(
        subcommand,
        after_help = "Examples:
  peerage link create nats://hub:4222 --machine laptop
  peerage link invite build | ssh build peerage link join -
  peerage link status"
    )]
    Link(Link),
    /// Ask after the daemon, or stop it. It starts by itself
    #[command(subcommand)]
    Daemon(Daemon),
    /// Check the daemon, the store, links, providers, agents and hooks
    Doctor,
    /// Show what peerage does, with scripted agents in a scratch home
    Demo,
    /// Check a component, a host or a provider against the contract
    #[command(after_help = "Examples:
  peerage conform --component other.wasm
  peerage conform --host 'node my-host.js' --random 1000
  peerage conform --provider 'python3 my-provider.py'
  peerage conform --terminal 'tmux -L scratch new-session -d'")]
    Conform(Conform),
    /// Print the script that completes commands and agents' names
    #[command(after_help = "Example, in .bashrc:\n  source <(peerage completions bash)")]
    Completions {
        #[arg(value_parser = ["bash", "zsh", "fish", "elvish"])]
        shell: String,
    },
    /// Print the manual: as text on a terminal, and otherwise as a page for `man`
    #[command(after_help = "Example:\n  peerage man | man -l -")]
    Man,
    /// Report an agent's event, or with `link` speak to its plugin
    #[command(hide = true)]
    Hook(Hook),
    /// What the libraries run for a host that embeds peerage
    #[command(hide = true, subcommand)]
    Host(Host),
    /// What runs in a pane that `start` opens
    #[command(hide = true, subcommand)]
    InPane(InPane),
    /// The program that `conform` looks at and writes to
    #[command(hide = true)]
    Probe {
        folder: PathBuf,
        #[arg(long)]
        place: bool,
    },
    /// The demo's agent
    #[command(hide = true)]
    ScriptedAgent,
}

#[derive(Debug, Args)]
pub struct Agent {
    /// A registered name, or GOAL/NAME
    #[arg(value_name = "AGENT", add = ArgValueCandidates::new(agent_names))]
    pub name: String,
}

#[derive(Debug, Args)]
pub struct Acting {
    /// Be judged as this agent; only for the operator
    #[arg(long, visible_alias = "from", value_name = "AGENT", add = ArgValueCandidates::new(agent_names))]
    pub agent_id: Option<String>,
}

#[derive(Debug, Args)]
pub struct Init {
    #[arg(value_name = "AGENT", conflicts_with_all = ["loopx", "registry"])]
    pub agents: Vec<String>,
    /// Follow LoopX's status, as run in this folder
    #[arg(long, conflicts_with = "registry")]
    pub loopx: bool,
    /// Follow this file: a peerage registry, or LoopX's status JSON
    #[arg(long, value_name = "FILE")]
    pub registry: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Register {
    #[command(flatten)]
    pub agent: Agent,
    /// What it is for, as its peers will read it
    #[arg(long, value_name = "TEXT")]
    pub about: Option<String>,
    /// Make it a steward of this other goal
    #[arg(long, value_name = "GOAL", add = ArgValueCandidates::new(goal_names))]
    pub steward_of: Vec<String>,
    /// Delegate this other goal to it
    #[arg(long, value_name = "GOAL", add = ArgValueCandidates::new(goal_names))]
    pub delegate: Vec<String>,
}

#[derive(Debug, Args)]
pub struct Run {
    #[command(flatten)]
    pub agent: Agent,
    /// A built-in kind such as codex or claude, or a profile of your own; guessed from the command
    #[arg(long)]
    pub kind: Option<String>,
    /// First register the name, and make a goal for this project if there is none
    #[arg(long)]
    pub register: bool,
    /// Run the command as it is, without handing the agent peerage's tools and hooks
    #[arg(long)]
    pub bare: bool,
    #[command(flatten)]
    pub starter: Starter,
    #[arg(required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    pub command: Vec<OsString>,
}

#[derive(Debug, Args)]
pub struct Hook {
    pub event: String,
    /// The profile whose rules read the event
    #[arg(long)]
    pub kind: Option<String>,
    /// The user's own command for it, if any, and then the event
    #[arg(last = true)]
    pub chained: Vec<OsString>,
}

#[derive(Debug, Args)]
pub struct Directory {
    #[command(flatten)]
    pub acting: Acting,
    /// Go on after the page that gave this cursor
    #[arg(long)]
    pub cursor: Option<String>,
    /// The most rows on a page, up to 1000 [default: 24]
    #[arg(long)]
    pub limit: Option<u32>,
    /// List this snapshot, or - for standard input, with no daemon and no state
    #[arg(long, value_name = "FILE")]
    pub registry: Option<PathBuf>,
    /// A presence report to go with the snapshot
    #[arg(long, value_name = "FILE", requires = "registry")]
    pub presence: Option<PathBuf>,
    /// The time to list it at, such as 2026-03-10T12:00:00Z
    #[arg(long, value_name = "TIME", requires = "registry")]
    pub now: Option<Timestamp>,
}

impl Directory {
    /// Whether it asks for nothing that only one goal has.
    pub fn may_list_all(&self) -> bool {
        self.registry.is_none() && self.cursor.is_none() && self.acting.agent_id.is_none()
    }
}

#[derive(Debug, Subcommand)]
pub enum Goals {
    /// List them, as `peerage goals` does
    #[command(hide = true)]
    List,
    /// Give a goal another id. Its agents go on running, and its messages follow
    Rename {
        #[arg(add = ArgValueCandidates::new(goal_names))]
        goal: String,
        #[command(flatten)]
        renaming: Renaming,
    },
    /// Remove a goal none of whose agents is running
    Remove {
        #[arg(add = ArgValueCandidates::new(goal_names))]
        goal: String,
        /// Clear the messages that still wait, and do not be refused for them
        #[arg(long)]
        force: bool,
    },
}

#[derive(Debug, Args)]
pub struct Renaming {
    #[arg(value_name = "NEW_NAME")]
    pub to: String,
    /// The registry has the new name already; only move what is stored under the old one
    #[arg(long)]
    pub resume: bool,
}

#[derive(Debug, Args)]
pub struct Events {
    /// Only from this time on: 2h for two hours ago, or 2026-03-10, or 2026-03-10T12:00:00Z
    #[arg(long, value_name = "TIME", value_parser = past_time)]
    pub since: Option<Timestamp>,
    /// Stay, and print each event as it comes; with --format json, one object a line
    #[arg(long, short)]
    pub follow: bool,
    #[command(flatten)]
    pub acting: Acting,
}

#[derive(Debug, Args)]
pub struct Ask {
    #[command(flatten)]
    pub outgoing: Outgoing,
    /// Stay only this long, such as 30, 500ms or 10m; the request stays open [default: no limit]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    /// Print the request's id for `collect`, and do not stay
    #[arg(long, conflicts_with = "timeout")]
    pub no_wait: bool,
}

#[derive(Debug, Args)]
pub struct Collect {
    /// Up to 100 ids, as `ask` gives them
    #[arg(value_name = "ID", required = true, value_delimiter = ',')]
    pub ids: Vec<String>,
    /// Return as soon as one has ended
    #[arg(long)]
    pub any: bool,
    /// Stay only this long, such as 30, 500ms or 10m; requests stay open [default: no limit]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub acting: Acting,
}

// With `--everyone` there is no name, so the text is in its place.
#[derive(Debug, Args)]
pub struct Outgoing {
    /// A registered name or GOAL/NAME, or several with commas between them
    #[arg(value_name = "AGENT", allow_hyphen_values = true, value_parser = first_word)]
    #[arg(add = ArgValueCompleter::new(agent_lists))]
    pub names: String,
    /// The message, or - for standard input
    #[arg(allow_hyphen_values = true, value_parser = first_word, required_unless_present = "everyone")]
    pub text: Option<String>,
    /// Every running agent of the goal, in place of AGENT; only for the operator
    #[arg(long)]
    pub everyone: bool,
    /// Enter a running turn, and do not wait for its end
    #[arg(long, conflicts_with = "follow_up")]
    steer: bool,
    /// At a dialog, wait behind it and do not be refused
    #[arg(long)]
    follow_up: bool,
    #[command(flatten)]
    pub letter: Letter,
}

impl Outgoing {
    pub fn mode(&self) -> Mode {
        match (self.steer, self.follow_up) {
            (true, _) => Mode::Steer,
            (_, true) => Mode::FollowUp,
            _ => Mode::Auto,
        }
    }
}

// What follows the first word of a message.
#[derive(Debug, Args)]
pub struct Letter {
    #[arg(hide = true)]
    pub more: Vec<String>,
    /// A repeat with this key stands for the first message, and sends nothing
    #[arg(long)]
    pub key: Option<String>,
    /// Send it even if the same text has just gone to the same agent
    #[arg(long)]
    pub again: bool,
    #[command(flatten)]
    pub acting: Acting,
}

#[derive(Debug, Args)]
pub struct Patience {
    /// Stay for the outcome
    #[arg(long)]
    pub wait: bool,
    /// Stay for the outcome this long, such as 30, 500ms or 10m [default with --wait: 10m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub timeout: Option<Duration>,
}

#[derive(Debug, Subcommand)]
pub enum Messages {
    /// What waits and why, what is unconfirmed, and the limits
    Status,
    /// Take no new messages and write none; the queue is kept
    Pause,
    /// Undo a pause
    Resume,
    /// Take back one message that has not gone out; for its sender or the operator
    Cancel {
        id: String,
        #[command(flatten)]
        acting: Acting,
    },
    /// Drop what waits for one agent, and dismiss its unconfirmed messages
    Clear(Agent),
}

#[derive(Debug, Subcommand)]
pub enum Daemon {
    /// Give its pid, and start nothing
    Status,
    /// End it, and return once it has gone. Nothing is lost
    Stop,
    /// Run it in the foreground
    Serve {
        #[arg(long, hide = true)]
        cache: Option<PathBuf>,
        #[arg(long, hide = true)]
        detach: bool,
        #[arg(long, hide = true)]
        report: bool,
    },
}

#[derive(Debug, Args)]
pub struct Conform {
    /// Check this build of the component [default: the built-in one]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["host", "provider"])]
    pub component: Option<PathBuf>,
    /// Check the host that this shell command starts, which speaks the line protocol
    #[arg(long, value_name = "COMMAND", conflicts_with = "provider")]
    pub host: Option<String>,
    /// Also compare this many random scripts with the built-in component, byte for byte
    #[arg(long, value_name = "COUNT", default_value_t = 0)]
    pub random: u64,
    /// Take the vectors from this folder [default: the built-in ones]
    #[arg(long, value_name = "FOLDER")]
    pub vectors: Option<PathBuf>,
    /// Check the provider that this shell command starts, which speaks the provider protocol
    #[arg(long, value_name = "COMMAND")]
    pub provider: Option<String>,
    /// Check the built-in provider of the terminal that this shell command runs its arguments in
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["component", "host", "provider"])]
    pub terminal: Option<String>,
    /// Be a host: speak the line protocol on standard input and output
    #[arg(long, conflicts_with_all = ["host", "provider"])]
    pub serve: bool,
    /// With --serve, go through the Rust library's driver and not only its bindings
    #[arg(long, requires = "serve")]
    pub driver: bool,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Source {
    Visible,
    Recent,
    #[value(alias = "recent_unwrapped")]
    RecentUnwrapped,
    Detection,
}

#[derive(Debug, Clone, Copy, ValueEnum)]
pub enum Until {
    Idle,
    Working,
    Blocked,
    Done,
}

fn duration(text: &str) -> Result<Duration, String> {
    let parsed = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => text.trim().parse::<SignedDuration>().ok().and_then(|it| it.try_into().ok()),
    };
    parsed.ok_or_else(|| "write seconds, or a time such as 500ms, 10m or 2h".to_owned())
}

/// How long ago, or when. A time with no zone is local, as `events` prints it.
fn past_time(text: &str) -> Result<Timestamp, String> {
    let (text, now) = (text.trim(), Zoned::now());
    let local = |time: civil::DateTime| time.to_zoned(now.time_zone().clone()).ok();
    let earlier = duration(text).ok().and_then(|ago| now.checked_sub(ago).ok());
    let earlier = earlier.or_else(|| now.checked_sub(text.parse::<Span>().ok()?.abs()).ok());
    let earlier = earlier.or_else(|| local(text.parse().ok()?));
    let earlier = earlier.or_else(|| local(now.date().to_datetime(text.parse().ok()?)));
    text.parse().ok().or(earlier.map(|time| time.timestamp())).ok_or_else(|| {
        "write how long ago, such as 10m, 2h or 3d, or a time with the year first: 2026-03-10 12:00".to_owned()
    })
}

/// A message may start with a dash, as a list does, but a mistyped flag must not be sent as one.
fn first_word(text: &str) -> Result<String, String> {
    let name = text.trim_start_matches('-');
    let is_flag = name != text
        && name.starts_with(|first: char| first.is_ascii_alphabetic())
        && !name.contains(char::is_whitespace);
    if is_flag && !std::env::args_os().any(|word| word == "--") {
        return Err("there is no such option; to send it as text, put -- before it".to_owned());
    }
    Ok(text.to_owned())
}
