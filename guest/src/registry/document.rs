//! A snapshot as text: its limits, which format it is in, and where in it a fault lies.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::error::Category;

use super::field::Field;
use super::{native, survey};
use crate::wit::Problem;

/// The largest snapshot that is read.
pub const MAX_SNAPSHOT_BYTES: usize = 64 << 20;

const EXPECTED: &str = "give a peerage registry (`peerage init` writes one) or the output of \
                        `loopx --format json status --goal-id GOAL`";

pub(super) enum Format {
    Native,
    LoopX,
}

pub(super) struct Document<'a> {
    pub text: &'a str,
    /// The keys of the outermost object, as written.
    keys: Vec<&'a str>,
}

impl<'a> Document<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self, Problem> {
        if bytes.len() > MAX_SNAPSHOT_BYTES {
            return Err(too_large("is larger than", MAX_SNAPSHOT_BYTES, "bytes"));
        }
        let text = std::str::from_utf8(bytes).map_err(|error| {
            let cause = match error.error_len() {
                Some(_) => "the file is not UTF-8 text; save it as UTF-8",
                None => "the file ends inside a character, as if cut short; write it again",
            };
            invalid(place(bytes, error.valid_up_to()), cause)
        })?;
        let text = text.trim_start_matches('\u{feff}');
        Ok(Self { text, keys: survey::outermost_keys(text)? })
    }

    pub fn format(&self) -> Result<Format, Problem> {
        let has = |name: &str| self.keys.iter().any(|key| key.eq_ignore_ascii_case(name));
        if has("run_history") {
            return Ok(Format::LoopX);
        }
        let is_answer = has("ok") || has("schema_version");
        if !is_answer && native::FIELDS.iter().any(|name| has(name)) {
            return Ok(Format::Native);
        }
        if self.text.trim().is_empty() {
            return Err(self.wrong_kind("the file is empty"));
        }
        self.parse::<IgnoredAny>()?;
        Err(self.wrong_kind(if has("rows") {
            "this is a directory packet, which is made from a snapshot and is not one"
        } else if has("error") || has("error_code") {
            let [error, code] = Field(self.text.trim()).pick(["error", "error_code"]);
            let said = super::text::echo(&error.or(code).trimmed());
            return Err(self.wrong_kind(&format!("this is a command's error message ({said})")));
        } else if has("attention_queue") || has("status_contract") || has("goal_filter") {
            "this LoopX status has no `run_history.goals`, as happens with --agent-id"
        } else if self.text.trim_start().starts_with('{') {
            "this JSON object has neither `goal` and `agents` nor `run_history.goals`"
        } else {
            "this JSON is not an object"
        }))
    }

    pub fn parse<T: Deserialize<'a>>(&self) -> Result<T, Problem> {
        serde_json::from_str(self.text).map_err(|error| self.explain(&error))
    }

    pub fn wrong_kind(&self, what: &str) -> Problem {
        invalid((1, 1), &format!("{what}; {EXPECTED}"))
    }

    /// A fault at `part`, which is a slice of the text.
    pub fn fault_at(&self, part: &str, cause: &str) -> Problem {
        let offset = part.as_ptr().addr().saturating_sub(self.text.as_ptr().addr());
        invalid(place(self.text.as_bytes(), offset), cause)
    }

    fn explain(&self, error: &serde_json::Error) -> Problem {
        let lines = self.text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let offset = (lines.map(str::len).sum::<usize>() + error.column()).saturating_sub(1);
        let message = error.to_string();
        let message = super::text::echo(message.rsplit_once(" at line ").map_or("", |(m, _)| m));
        let cause = match (error.classify(), self.text.as_bytes().get(offset)) {
            (Category::Eof, _) => {
                "the JSON ends too early, as if cut short; close what is open or write it again"
                    .to_owned()
            }
            (Category::Data, _) => format!("{message}; correct the value, or write it again"),
            (_, Some(b'/' | b'#')) => "JSON has no comments; remove this one".to_owned(),
            (_, Some(b'\'' | 0xe2)) => "not valid JSON; use plain double quotes (\")".to_owned(),
            (_, Some(b'`')) => "this is a Markdown fence; remove both of its lines".to_owned(),
            (_, Some(0)) => "the file is not UTF-8 text; save it as UTF-8".to_owned(),
            _ if self.keys.is_empty() => format!("not valid JSON ({message}); {EXPECTED}"),
            _ => format!("not valid JSON ({message}); correct it there"),
        };
        invalid(place(self.text.as_bytes(), offset), &cause)
    }
}

/// The line and column, in characters, of a byte.
fn place(bytes: &[u8], offset: usize) -> (usize, usize) {
    let before = bytes.get(..offset).unwrap_or(bytes);
    let line = before.iter().filter(|&&byte| byte == b'\n').count();
    let this_line = before.iter().rev().take_while(|&&byte| byte != b'\n');
    (line + 1, this_line.filter(|&&byte| byte & 0xc0 != 0x80).count() + 1)
}

fn invalid((line, column): (usize, usize), cause: &str) -> Problem {
    Problem::new("registry_invalid", format!("line {line}, column {column}: {cause}"))
        .with("line", line)
        .with("column", column)
}

pub(super) fn too_large(verb: &str, limit: usize, unit: &str) -> Problem {
    let reason = format!(
        "the snapshot {verb} the limit of {limit} {unit}; check that it is the right file, \
         and that it holds one goal"
    );
    Problem::new("registry_too_large", reason).with("limit", limit)
}
