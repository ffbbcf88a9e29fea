//! What an agent or a goal may be called, and which known names are near an unknown one.

use std::borrow::Cow;

use super::text::squeeze;
use crate::scope::OPERATOR;

pub const AGENT_RULE: &str = "an agent id is a letter, then up to 79 letters, digits or _ . : @ -";
pub const GOAL_RULE: &str = "a goal id is a letter, a digit or _, then letters, digits or _ . : @ + -, in at most 128 bytes";

/// An agent id in its one spelling: lower case, with `-` for white space. `None` if it is invalid.
pub fn agent_id(written: Cow<'_, str>) -> Option<Cow<'_, str>> {
    if is_agent_id(&written) {
        return Some(written);
    }
    let id = squeeze(&written).to_lowercase().replace(' ', "-");
    is_agent_id(&id).then_some(id.into())
}

pub fn is_agent_id(id: &str) -> bool {
    let allowed =
        |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'.' | b':' | b'@' | b'-');
    id.len() <= 80 && matches!(id.as_bytes(), [b'a'..=b'z', ..]) && id.bytes().all(allowed)
}

/// Safe as a file name, as a shell word and before the slash of `goal/agent`.
pub fn is_goal_id(id: &str) -> bool {
    id.len() <= 128
        && id.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && id.chars().all(|c| c.is_alphanumeric() || "_.:@+-".contains(c))
}

/// A name that would mean everyone (G1).
pub fn is_broadcast(name: &str) -> bool {
    ["*", "all", "broadcast"].iter().any(|word| name.eq_ignore_ascii_case(word))
}

/// A name that can never stand for one agent.
pub fn is_reserved(name: &str) -> bool {
    is_broadcast(name) || name.eq_ignore_ascii_case(OPERATOR)
}

/// Why a name cannot be registered.
pub enum Unfit {
    Broadcast,
    Reserved,
    Agent,
    Goal,
}

impl Unfit {
    /// The rest of a sentence that starts with the name.
    pub fn predicate(&self) -> String {
        match self {
            Self::Broadcast => {
                "would mean everyone, and cannot be registered; choose a name".into()
            }
            Self::Reserved => {
                "is reserved for the person at this machine; choose another name".into()
            }
            Self::Agent => format!("will not do: {AGENT_RULE}"),
            Self::Goal => format!("will not do: {GOAL_RULE}"),
        }
    }

    /// Its code, if it has one of its own.
    pub fn code(&self) -> Option<&'static str> {
        matches!(self, Self::Broadcast).then_some("broadcast_not_allowed")
    }
}

/// The id that an agent of this name is registered under.
pub fn registrable_agent(written: Cow<'_, str>) -> Result<Cow<'_, str>, Unfit> {
    if is_broadcast(&written) {
        return Err(Unfit::Broadcast);
    }
    match agent_id(written) {
        Some(id) if is_reserved(&id) => Err(Unfit::Reserved),
        id => id.ok_or(Unfit::Agent),
    }
}

/// Up to three of the known names, the most like `wanted` first.
pub fn nearest<'a>(wanted: &str, known: &mut dyn Iterator<Item = &'a str>) -> Vec<&'a str> {
    let wanted: String = wanted.chars().take(128).flat_map(char::to_lowercase).collect();
    let mut best: Vec<(usize, &str)> = Vec::new();
    // Comparing costs the product of the lengths. In a vast goal, the rest are only searched for parts.
    let mut comparisons_left = 30_000_000_usize;
    for name in known {
        comparisons_left = comparisons_left.saturating_sub(wanted.len() * name.len());
        let distance =
            if comparisons_left > 0 { strsim::osa_distance(&wanted, name) } else { usize::MAX };
        let is_part = wanted.len() > 1 && (name.contains(&wanted) || wanted.starts_with(name));
        if is_part || distance <= wanted.len().max(name.len()).div_ceil(3) {
            best.insert(best.partition_point(|&(other, _)| other <= distance), (distance, name));
            best.truncate(3);
        }
    }
    best.into_iter().map(|(_, name)| name).collect()
}

/// The first few names, for a sentence.
pub fn listed<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let shown = names.by_ref().take(8).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
