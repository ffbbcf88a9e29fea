#![doc = include_str!("../README.md")]

mod driven;
mod hosts;
mod matching;
mod probe;
mod provider;
mod random;
mod reference;
mod scene;
mod terminal;
mod vectors;

use std::path::Path;

use peerage_host::{Component, Problem};
use serde::Serialize;
use serde_json::json;

use self::hosts::{Host, Program};
pub use self::probe::probe;
pub use self::provider::{Assessment, Verdict, check_provider, check_terminal};
use self::reference::Reference;

/// The profile of the agent that the vectors play, which the demo plays too.
pub const SCRIPTED_PROFILE: &str = include_str!("../scripted.toml");

/// How one vector or script went.
#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub rules: Vec<String>,
    pub failure: Option<String>,
}

pub struct Findings {
    pub checks: Vec<Check>,
    /// The vectors that need 2.0.0, if the host has only 1.0.0.
    pub skipped: usize,
}

/// What the vectors are played against.
pub enum Subject<'a> {
    /// A component in the Rust library.
    Component(Component),
    /// A shell command that speaks the line protocol.
    Program(&'a str),
}

impl Subject<'_> {
    fn start(&self) -> Result<Box<dyn Host>, Problem> {
        Ok(match self {
            Self::Component(component) => Box::new(Reference::new(component.clone())?),
            Self::Program(command) => Box::new(Program::start(command)?),
        })
    }
}

/// Plays the vectors of a folder, or else the built-in ones, and then so many random scripts.
pub fn check_host(
    subject: &Subject,
    folder: Option<&Path>,
    scripts: u64,
) -> Result<Findings, Problem> {
    let vectors = vectors::load(folder)?;
    let mut host = subject.start()?;
    let has_additions = host.ask("reset", json!([])).is_ok() && host.has_additions();
    if !has_additions {
        drop(host);
        host = subject.start()?;
    }
    let (vectors, skipped): (Vec<_>, Vec<_>) =
        vectors.into_iter().partition(|vector| has_additions || vector.needs.is_none());
    let mut others = Vec::new();
    let mut checks: Vec<_> =
        vectors.iter().map(|vector| vector.run(&mut *host, &mut others)).collect();
    if scripts > 0 {
        let mut reference = Reference::new(Component::bundled()?)?;
        let compare = |seed| random::compare(seed, has_additions, &mut reference, &mut *host);
        checks.extend((0..scripts).map(compare));
    }
    Ok(Findings { checks, skipped: skipped.len() })
}

/// Speaks the line protocol on standard input and output, until the input ends.
pub fn serve(component: Component) -> Result<(), Problem> {
    Reference::new(component)?.serve();
    Ok(())
}

/// The same through the library's driver, for the vectors that leave the host's side to it.
pub fn serve_driven(component: Component) -> Result<(), Problem> {
    driven::Driven::new(component)?.serve();
    Ok(())
}
