//! What an agent says of its own turns (T). All here is pure.
//!
//! A [`TurnRecord`] takes in reports and looks. A report can be lost, and Escape fires none, so
//! [`lapse`] says when a screen overrules the word that a turn is running.

mod lapse;
mod prompt;
mod record;
mod text;
mod turn;

pub use self::lapse::ScreenSample;
pub use self::prompt::Prompt;
pub use self::record::{Report, Said, TurnRecord};
pub use self::text::{ANSWER_BYTES, Text};
pub use self::turn::{End, Start, Turn};
