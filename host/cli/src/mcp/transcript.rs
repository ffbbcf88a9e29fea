//! `transcript`, cut to the size of a result.

use peerage_host::Problem;
use serde_json::{Value, json};

use super::arguments::{Transcript, invalid};
use super::pages;
use super::results::only;
use crate::client::Client;
use crate::commands::transcript::transcript;

const DEFAULT_TURNS: u32 = 3;
/// With more, a result would have no room for their texts.
const MAX_TURNS: u32 = 30;
/// What is kept free for the advice, and for each turn's notes of what is cut.
const ADVICE_BYTES: (usize, usize) = (200, 60);
const READ_ON: &str =
    "A text goes on: call transcript with its turns_ago as turns, and its next_offset as offset.";

pub fn read(
    client: &Client,
    Transcript { target, turns, offset }: Transcript,
) -> Result<Value, Problem> {
    let (count, offset) = (turns.unwrap_or(DEFAULT_TURNS), offset.unwrap_or(0));
    if !(1..=MAX_TURNS).contains(&count) {
        return Err(invalid(format!("turns is 1 to {MAX_TURNS}")));
    }
    let whole = transcript(client, target, Some(count))?.document;
    let all = whole["turns"].as_array().map_or(&[][..], Vec::as_slice);
    let turns = if offset > 0 { &all[..all.len().min(1)] } else { all };

    let frame = |(index, turn): (usize, &Value)| {
        let head = json!({"turns_ago": all.len() - index, "prompt": "", "text": ""});
        crate::show::merged(head, only(turn, &["ending", "limitations"]))
    };
    let mut result = only(&whole, &["agent_id", "more", "limitations"]);
    result["turns"] = turns.iter().enumerate().map(frame).collect();
    let mut texts = Vec::new();
    for turn in turns {
        texts.push(turn["prompt"].as_str().filter(|_| offset == 0).unwrap_or_default());
        texts.push(pages::from_offset(turn["text"].as_str().unwrap_or_default(), offset)?);
    }
    let ends = pages::share(&texts, &result, ADVICE_BYTES.0 + ADVICE_BYTES.1 * turns.len());
    for index in 0..turns.len() {
        let [(prompt, prompt_end), (text, end)] =
            [2 * index, 2 * index + 1].map(|at| (texts[at], ends[at]));
        let turn = &mut result["turns"][index];
        (turn["prompt"], turn["text"]) = (prompt[..prompt_end].into(), text[..end].into());
        if prompt_end < prompt.len() {
            turn["prompt_cut"] = true.into();
        }
        if end < text.len() {
            turn["next_offset"] = (offset + end).into();
            result["advice"] = READ_ON.into();
        }
    }
    Ok(result)
}
