//! Reading the client's lines, and the JSON-RPC error for each that is not a message.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read};

use rmcp::model::{ClientJsonRpcMessage, ErrorCode};
use serde::Deserializer;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// Several times the longest message that the settings can allow, with every character escaped.
const MAX_LINE_BYTES: u64 = 16 << 20;

pub enum Line {
    Message(Box<ClientJsonRpcMessage>),
    /// The answer to a line that cannot be served.
    Refused(Value),
    /// A blank line, a response, or a notification that is not understood. None gets an answer.
    Ignored,
}

/// The next line, or none at the end of the input.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Line>> {
    let mut line = Vec::new();
    let length = input.take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? as u64;
    if length < MAX_LINE_BYTES || line.ends_with(b"\n") {
        return Ok((length > 0).then(|| parse(&line)));
    }
    // Some clients write the id last.
    let mut rest = RestOfLine { input, ended: false };
    let head = Head::of(BufReader::new(line.chain(&mut rest)));
    io::copy(&mut rest, &mut io::sink())?;
    let why = format!(
        "the line has over {MAX_LINE_BYTES} bytes; put long text in a file and send its path"
    );
    Ok(Some(Line::Refused(head.error(ErrorCode::INVALID_REQUEST, &why))))
}

fn parse(line: &[u8]) -> Line {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return Line::Ignored;
    }
    if let Ok(batch) = serde_json::from_slice::<Vec<&RawValue>>(line) {
        return refuse_batch(&batch);
    }
    let head = Head::of(line);
    let (code, why) = match serde_json::from_slice::<Value>(line).map(serde_json::from_value) {
        Ok(_) if head.is_response => return Line::Ignored,
        Ok(Ok(message @ ClientJsonRpcMessage::Request(_))) => return Line::Message(Box::new(message)),
        Ok(Ok(message)) if head.is_notification() => return Line::Message(Box::new(message)),
        Ok(_) if head.is_notification() => return Line::Ignored,
        Ok(_) => (
            ErrorCode::INVALID_REQUEST,
            "a request has `jsonrpc`: \"2.0\", a text or integer `id`, a `method`, and any `params` as an object".to_owned(),
        ),
        Err(error) => (
            ErrorCode::PARSE_ERROR,
            format!("nothing was done, since the line is not JSON in whole UTF-8 characters ({error}); if a text was cut inside an emoji, send it whole"),
        ),
    };
    Line::Refused(head.error(code, &why))
}

/// MCP dropped batches in its revision 2025-06-18.
fn refuse_batch(batch: &[&RawValue]) -> Line {
    let why = "batches are not supported; send each message on a line of its own";
    let heads = batch.iter().map(|entry| Head::of(entry.get().as_bytes()));
    let requests = heads.filter(|head| head.id.is_some() && !head.is_response);
    let errors: Vec<_> = requests.map(|head| head.error(ErrorCode::INVALID_REQUEST, why)).collect();
    Line::Refused(if errors.is_empty() {
        Head::default().error(ErrorCode::INVALID_REQUEST, why)
    } else {
        errors.into()
    })
}

/// What can be read of a message without decoding its texts, up to its first fault.
#[derive(Default)]
struct Head {
    id: Option<Value>,
    has_method: bool,
    is_response: bool,
}

impl Head {
    fn of(json: impl Read) -> Self {
        let mut head = Self::default();
        let _ = serde_json::Deserializer::from_reader(json).deserialize_map(&mut head);
        head.is_response &= !head.has_method;
        head
    }

    fn is_notification(&self) -> bool {
        self.has_method && self.id.is_none()
    }

    fn error(self, code: ErrorCode, why: &str) -> Value {
        let id = self.id.filter(|id| id.is_string() || id.is_number());
        json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": why}})
    }
}

impl<'de> Visitor<'de> for &mut Head {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<(), A::Error> {
        while let Some(key) = members.next_key::<String>()? {
            self.has_method |= key == "method";
            self.is_response |= key == "result" || key == "error";
            if key == "id" {
                self.id = Some(members.next_value()?);
            } else {
                members.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

/// Reads up to the next line feed.
struct RestOfLine<'a, R> {
    input: &'a mut R,
    ended: bool,
}

impl<R: BufRead> Read for RestOfLine<'_, R> {
    fn read(&mut self, mut buffer: &mut [u8]) -> io::Result<usize> {
        let mut part = Vec::new();
        if !self.ended {
            self.input.take(buffer.len() as u64).read_until(b'\n', &mut part)?;
            self.ended = part.ends_with(b"\n");
        }
        io::Write::write(&mut buffer, &part)
    }
}
