//! What an agent was told in one turn.

use super::Text;
use crate::envelope;

const PROMPT_BYTES: usize = 16 << 10;
/// The most messages that one turn is known to have taken.
const MAX_MESSAGES: usize = 256;

pub struct Prompt {
    pub text: Option<Text>,
    /// The numbers of the messages whose trailers it holds.
    pub messages: Vec<u64>,
}

impl Prompt {
    pub fn new(raw: &str, number_of: impl Fn(&str) -> Option<u64>) -> Self {
        let messages = envelope::ids_in_trailers(raw).filter_map(number_of);
        Self {
            messages: messages.take(MAX_MESSAGES).collect(),
            text: Text::clean(raw, PROMPT_BYTES),
        }
    }

    /// Both prompts, with nothing twice that two hooks have told.
    #[must_use]
    pub fn and(mut self, next: Self) -> Self {
        for number in next.messages {
            if !self.messages.contains(&number) && self.messages.len() < MAX_MESSAGES {
                self.messages.push(number);
            }
        }
        self.text = match (self.text, next.text) {
            (Some(old), Some(new)) if old.text.contains(&new.text) => Some(old),
            (Some(old), Some(new)) if !new.text.contains(&old.text) => Some(joined(&old, &new)),
            (old, new) => new.or(old),
        };
        self
    }
}

fn joined(first: &Text, second: &Text) -> Text {
    let text = Text {
        text: format!("{}\n\n{}", first.text, second.text),
        is_cut: first.is_cut || second.is_cut,
        has_withheld: first.has_withheld || second.has_withheld,
    };
    text.cut(PROMPT_BYTES)
}
