//! What has happened to agents and between them (H).
//!
//! A [`Record`] is stored in the same commit as the change that it tells of. An agent's [`Life`] says
//! what has been recorded of its process, so that a restart records nothing twice.

mod activity;
mod life;
mod record;
mod recorder;

pub use self::activity::{question, state_since};
pub use self::life::{Exit, Life};
pub use self::record::{Fact, Record};
pub use self::recorder::History;
