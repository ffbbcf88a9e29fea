//! What a command and the daemon say to each other: a greeting, a request and its answer, as lines of
//! JSON. Agents outlive upgrades, so it only grows: what an earlier release says stays valid.

use std::io::{self, BufRead, Write};
use std::path::PathBuf;

use peerage_host::{
    Address, Binding, ExitStatus, HandoverOutcome, Output, Problem, Process, Reply, Request,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::build_id::BuildId;
use crate::project::Project;

/// Room for the longest message that the settings can allow, with every character escaped.
pub const MAX_REQUEST_BYTES: u64 = 4 << 20;

/// The daemon has done nothing with the request, and the next daemon can be given it.
pub const DAEMON_ENDING: &str = "daemon_ending";
/// The daemon has done nothing with the request, perhaps because it is of an earlier release.
pub const REQUEST_INVALID: &str = "request_invalid";
pub const TOO_MANY_CONNECTIONS: &str = "too_many_connections";

/// The protocol is named after the first release, whose commands accept no other greeting.
pub const PROTOCOL: &str = "0.1.0+f1e483fb";

/// A client says nothing before this has come, so until then it can safely start over.
#[derive(Debug, Serialize, Deserialize)]
pub struct Greeting {
    #[serde(rename = "release")]
    pub protocol: String,
    pub pid: u32,
    /// The first release gives none.
    pub build: Option<BuildId>,
}

impl Greeting {
    pub fn version(&self) -> String {
        self.build.as_ref().map_or_else(|| self.protocol.clone(), BuildId::to_string)
    }
}

/// What a caller says of itself. None of it proves anything.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct CallerOptions {
    pub acting_as: Option<String>,
    pub goal: Option<String>,
    pub folder: Option<PathBuf>,
    /// The git repository that the folder is in.
    pub project: Option<Project>,
    /// It asks never to be taken for the operator.
    pub agents_only: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ClientRequest {
    #[serde(default, rename = "viewpoint")]
    pub caller: CallerOptions,
    #[serde(rename = "errand")]
    pub operation: Operation,
}

/// Each comment names what the answer holds.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// The component's [`Answer`]; for a hook's signal, `done` as soon as it is queued.
    Call(Box<Request>),
    /// The caller's [`CallerInfo`].
    #[serde(rename = "standing")]
    DescribeCaller,
    /// The kind of agent that each command line starts, if any.
    GuessKinds(Vec<Vec<String>>),
    /// The `Outcome` of one look. Only for the operator.
    Capture(Box<Binding>),
    /// Nothing. The connection stays open, and gets a line only if the daemon is stopped on purpose.
    Attend,
    /// Nothing. The connection becomes the calling agent's input channel, as the first release had it.
    OpenChannel,
    /// Nothing. The connection then carries [`Prompt`]s, and a [`ChannelAnswer`] to each.
    AttachChannel(ChannelRole),
    /// Nothing. Only for the `run` that started the process.
    Exited { process: Process, status: ExitStatus },
    /// The daemon's own [`Diagnosis`]. Only for the operator.
    Diagnose,
    /// The condition of each link's carrier by goal, after reading their files. Only for the operator.
    CarryLinks,
    /// Nothing. Only for the operator.
    Stop,
}

/// A call's typed result if it has one and was not refused, and otherwise its reply.
#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
#[allow(clippy::large_enum_variant, reason = "it is short-lived")]
pub enum Answer {
    Reply(Reply),
    Output(Output),
}

/// Who the caller is, and what it can reach.
#[derive(Debug, Serialize, Deserialize)]
pub struct CallerInfo {
    pub agent: Option<Address>,
    /// Why the caller may not do what only the operator may.
    pub not_operator: Option<Problem>,
    pub goal: Result<String, Problem>,
    /// The goal that was made in the caller's folder, or above it.
    pub folders_goal: Option<String>,
    /// The goals that were made in the caller's git repository, or those of them nearest to its folder.
    #[serde(default)]
    pub projects_goals: Vec<String>,
    pub goals: Vec<String>,
    pub kinds: Vec<String>,
    /// For the operator: the files that could not be loaded.
    pub troubles: Vec<Problem>,
}

/// What is wrong with the files that the daemon itself keeps.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnosis {
    pub store: Option<Problem>,
    pub log: Option<Problem>,
    pub cache: Option<Problem>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Response<T> {
    pub answer: Result<T, Problem>,
    /// For the operator: settings and profiles that are not in force, and why.
    #[serde(default)]
    pub warnings: Vec<String>,
}

/// An agent's channels are tried in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChannelRole {
    /// A hook that holds the agent at the end of a turn, and takes one prompt.
    Once,
    Lasting,
    /// It takes nothing, and says why nothing may be typed either.
    Policy,
}

/// One prompt on an agent's input channel.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prompt {
    pub id: u64,
    pub text: String,
    pub steer: bool,
    /// The main conversation, as last reported.
    pub conversation: Option<String>,
    /// The wall clock's time, in milliseconds, after which the agent must not take it.
    pub expires_at_ms: i64,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ChannelAnswer {
    Outcome {
        id: u64,
        outcome: HandoverOutcome,
    },
    /// The first release's: whether it took the last prompt.
    Taken(bool),
}

pub fn line(message: &impl Serialize) -> Vec<u8> {
    // Only a path that is not UTF-8 could fail, and the other side then names the empty line.
    let mut line = serde_json::to_vec(message).unwrap_or_default();
    line.push(b'\n');
    line
}

pub fn send(mut stream: impl Write, message: &impl Serialize) -> io::Result<()> {
    stream.write_all(&line(message))
}

pub fn receive<T: DeserializeOwned>(stream: impl BufRead, limit: u64) -> io::Result<T> {
    let mut line = Vec::new();
    stream.take(limit).read_until(b'\n', &mut line)?;
    match line.last() {
        Some(b'\n') => Ok(serde_json::from_slice(&line)?),
        _ if line.len() as u64 == limit => Err(io::ErrorKind::FileTooLarge.into()),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}
