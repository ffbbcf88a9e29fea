//! The value types of `wit/screens.wit`.

use serde::{Deserialize, Serialize};
use wasmtime::component::{ComponentType, Lift, Lower};

use super::{Detail, Liveness};

/// Where the terminal's cursor is, counted from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Cursor {
    pub column: u16,
    pub row: u16,
    pub visible: bool,
}

/// The live screen of a terminal, whatever a person has scrolled to.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower,
)]
#[component(record)]
pub struct Screen {
    pub columns: u16,
    pub rows: u16,
    /// The rows, top first, joined by line feeds, with SGR sequences for their styles.
    /// A style carries over from one row to the next. Other sequences are skipped.
    pub ansi: String,
    /// Absent where the provider cannot tell.
    pub cursor: Option<Cursor>,
    pub title: String,
    /// Whether the alternate screen is on, where the provider can tell.
    pub alternate: Option<bool>,
}

/// What a profile makes of a screen.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Classification {
    /// `idle`, `working`, `blocked`, or `unknown` when nothing matches.
    pub liveness: Liveness,
    /// The input holds something that a person entered.
    pub draft: bool,
    /// Which cue gave this state, for people.
    pub cue: String,
    pub details: Vec<Detail>,
}
