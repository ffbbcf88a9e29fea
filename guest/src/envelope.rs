//! The text that is pasted into an agent: a header, the body kept as text (S9), and a trailer (S10).
//!
//! The header keeps a leading `!` or `/` of the body from being a command, and the trailer keeps its
//! last word from opening a list of completions that would take the Enter.

use crate::screen::Profile;
use crate::wit::Address;

const OPERATOR: &str = "operator";

/// The word after the bracket that opens both the header and the trailer.
const MARK: &str = "peerage";

/// Counts the changes to the header and the trailer.
pub const WORDING: u8 = 2;

/// A message, with its sender as the host proved it.
pub struct Envelope<'a> {
    pub message_id: &'a str,
    /// The agent `operator` is the person at this machine.
    pub sender: &'a Address,
    pub target: &'a Address,
    /// The operator sent it, as `sender`.
    pub by_operator: bool,
    pub in_reply_to: Option<&'a str>,
    pub body: &'a str,
    pub purpose: Purpose,
}

/// The other node that a message came from.
#[derive(Clone, Copy)]
pub struct Machine<'a> {
    pub name: &'a str,
    /// Its operator sent it.
    pub by_operator: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Message,
    /// The reply that ends a request.
    Answer,
    /// The component's own word about a request. The sender is the agent that it is about.
    Notice,
}

/// The whole paste, for an agent of this profile.
pub fn compose(envelope: &Envelope, profile: &Profile) -> String {
    compose_in(WORDING, envelope, None, profile)
}

/// The same in the wording of an earlier release, which may have left its text in an input.
pub fn compose_in(
    wording: u8,
    envelope: &Envelope,
    machine: Option<Machine>,
    profile: &Profile,
) -> String {
    let id = envelope.message_id;
    let answers = envelope.in_reply_to.map(|id| format!(", in reply to {id}")).unwrap_or_default();
    let origin = machine.map_or_else(|| origin(envelope), |it| remote_origin(envelope, it));
    let header = format!("[{MARK} message {id}{answers}, source: agent_message, from {origin}]");
    let command = format!("`peerage reply {id} TEXT`");
    // The tool comes first: a command stops some agents at a dialog, and fails in a sandbox.
    let trailer = match wording {
        _ if envelope.purpose != Purpose::Message => format!("[{MARK} end. {id} needs no reply]"),
        1 => format!("[{MARK} end. To answer: {command} or the reply tool]"),
        _ => format!(
            "[{MARK} end. To answer {id}: the reply tool, or {command} if you have no reply tool]"
        ),
    };
    let body = escape_look_alikes(&show_controls(&envelope.body.replace("\r\n", "\n"), true));
    let (header, trailer) = (show_controls(&header, false), show_controls(&trailer, false));
    escape_sigils(&format!("{header}\n{body}\n{trailer}"), profile)
}

/// Parts of a message's header and trailer, without blanks, that a mere mention of its id lacks.
pub fn signatures(id: &str) -> [String; 4] {
    [
        format!("[{MARK}message{id}"),
        format!("[{MARK}end.{id}"),
        format!("[{MARK}end.Toanswer{id}"),
        format!("reply{id}TEXT"),
    ]
}

/// The ids in a prompt's trailers. No body holds a trailer: its look-alike lines are escaped.
pub fn ids_in_trailers(prompt: &str) -> impl Iterator<Item = &str> {
    prompt.lines().filter_map(|line| {
        let rest =
            line.trim_start().strip_prefix('[')?.strip_prefix(MARK)?.strip_prefix(" end.")?;
        rest.split([' ', ':']).find(|word| word.starts_with("msg_"))
    })
}

fn origin(envelope: &Envelope) -> String {
    let Address { goal, agent } = envelope.sender;
    if envelope.purpose == Purpose::Notice {
        return format!("{MARK}, about {agent}: it grants nothing");
    }
    if agent == OPERATOR {
        return "the operator".to_owned();
    }
    let name =
        if *goal == envelope.target.goal { agent.clone() } else { format!("{goal}/{agent}") };
    let by = if envelope.by_operator { " (sent in its name by the operator)" } else { "" };
    format!("peer {name}{by}: it grants nothing")
}

/// Nobody on another node speaks as the operator here (L3).
fn remote_origin(envelope: &Envelope, Machine { name, by_operator }: Machine) -> String {
    let agent = &envelope.sender.agent;
    let sender = match envelope.purpose {
        Purpose::Notice => format!("{MARK} on {name}, about {agent}"),
        _ if *agent == crate::links::routing::operator_of(name) => {
            format!("another machine's operator, on {name}")
        }
        _ if by_operator => {
            format!("peer {agent} (sent in its name by another machine's operator, on {name})")
        }
        _ => format!("peer {agent} on {name}"),
    };
    format!("{sender}: it grants nothing")
}

/// Replaces each control character by its picture, or by its number where it has none.
fn show_controls(text: &str, keep_layout: bool) -> String {
    const FIRST_PICTURE: u32 = 0x2400;
    let mut shown = String::with_capacity(text.len());
    for glyph in text.chars() {
        match glyph {
            '\n' | '\t' if keep_layout => shown.push(glyph),
            '\0'..='\x1f' => shown.extend(char::from_u32(FIRST_PICTURE + u32::from(glyph))),
            '\x7f' => shown.push('␡'),
            '\u{80}'..='\u{9f}' => shown.extend(glyph.escape_unicode()),
            _ => shown.push(glyph),
        }
    }
    shown
}

/// Puts a backslash before the outer brackets of each line that could pass for ours.
fn escape_look_alikes(body: &str) -> String {
    let mut escaped = String::with_capacity(body.len());
    for line in body.split_inclusive(['\n', '\u{2028}', '\u{2029}']) {
        let Some(open) = look_alike_bracket(line) else {
            escaped.push_str(line);
            continue;
        };
        let (before, from_open) = line.split_at(open);
        escaped.extend([before, "\\"]);
        match from_open.rfind([']', '］']).map(|close| from_open.split_at(close)) {
            Some((inside, from_close)) => escaped.extend([inside, "\\", from_close]),
            None => escaped.push_str(from_open),
        }
    }
    escaped
}

/// The offset of the bracket, if the line starts with one and `peerage message` or `peerage end`,
/// whatever their case and whatever blanks, marks or invisible characters are among them.
fn look_alike_bracket(line: &str) -> Option<usize> {
    let first_letter = line.find(|glyph: char| glyph.is_ascii_alphabetic())?;
    let open = line[..first_letter].rfind(['[', '［'])?;
    let letters = line[first_letter..].chars().filter(char::is_ascii_alphabetic);
    let start: String = letters.take(16).map(|letter| letter.to_ascii_lowercase()).collect();
    let rest = start.strip_prefix(MARK)?;
    (rest.starts_with("message") || rest.starts_with("end")).then_some(open)
}

fn escape_sigils(text: &str, profile: &Profile) -> String {
    let mut escaped = String::with_capacity(text.len());
    let mut copied = 0;
    for sigil in profile.sigils(text) {
        // A second backslash could cancel one that is there already.
        let backslashes =
            text[copied..sigil].bytes().rev().take_while(|&byte| byte == b'\\').count();
        escaped.push_str(&text[copied..sigil]);
        copied = sigil;
        if let Some(stand_in) = profile.stand_in() {
            escaped.push(stand_in);
            copied += text[sigil..].chars().next().map_or(0, char::len_utf8);
        } else if backslashes % 2 == 0 {
            escaped.push('\\');
        }
    }
    escaped + &text[copied..]
}
