//! Sharing one result among several long texts.

use peerage_host::Problem;
use serde_json::Value;

use super::arguments::invalid;
use super::results::{ROOM, size};

/// How many bytes of each text fit beside `frame`, once they are written as JSON. Short ones stay
/// whole, and long ones share the rest evenly.
pub fn share(texts: &[&str], frame: &Value, reserved: usize) -> Vec<usize> {
    let mut room = ROOM.saturating_sub(size(frame) + reserved);
    let mut shortest_first: Vec<_> = (0..texts.len()).collect();
    shortest_first.sort_by_key(|&index| texts[index].len());
    let mut ends = vec![0; texts.len()];
    for (done, &index) in shortest_first.iter().enumerate() {
        let (end, used) = start_within(texts[index], room / (texts.len() - done));
        (ends[index], room) = (end, room - used);
    }
    ends
}

/// The longest start that takes at most `room`: its length, and what it takes.
fn start_within(text: &str, room: usize) -> (usize, usize) {
    let mut used = 0;
    for (at, glyph) in text.char_indices() {
        let escaped = match glyph {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            ..' ' => 6,
            _ => glyph.len_utf8(),
        };
        if used + escaped > room {
            return (at, used);
        }
        used += escaped;
    }
    (text.len(), used)
}

pub fn from_offset(text: &str, offset: usize) -> Result<&str, Problem> {
    let reason =
        || format!("the text has {} bytes; give the next_offset of the page before", text.len());
    text.get(offset..).ok_or_else(|| invalid(reason()))
}
