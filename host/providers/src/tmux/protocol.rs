//! Gives commands over the server's socket, as the `tmux` program does, without starting one.
//!
//! Control mode would spare the process too, but its client must attach to a session. That runs the
//! person's hooks, and keeps a session alive under `destroy-unattached`.

use std::io::{self, BufReader, Read, Write};

use crate::socket::Connection;

/// The protocol is tmux's own affair, and a server exits on a message of the wrong size. So it is
/// spoken only to the releases that it was tried with.
const RELEASES: [&str; 4] = ["3.3", "3.4", "3.5", "3.6"];
const VERSION: u32 = 8;

const HEADER_BYTES: usize = 16;
const MAX_PAYLOAD_BYTES: usize = 16 * 1024 - HEADER_BYTES;

const IDENTIFY_FLAGS: u32 = 100;
const IDENTIFY_TERM: u32 = 101;
const IDENTIFY_TTY_NAME: u32 = 102;
const IDENTIFY_DONE: u32 = 106;
const IDENTIFY_PID: u32 = 107;
const IDENTIFY_FOLDER: u32 = 108;
const COMMAND: u32 = 200;
const EXIT: u32 = 203;
const READ_OPEN: u32 = 300;
const READ: u32 = 301;
const READ_DONE: u32 = 302;
const WRITE_OPEN: u32 = 303;
const WRITE: u32 = 304;
const WRITE_READY: u32 = 305;

/// What `tmux -u` sets.
const FLAG_UTF8: u32 = 0x1_0000;
const STANDARD_ERROR: [u8; 4] = 2u32.to_le_bytes();
const NO_ERROR: [u8; 4] = [0; 4];

/// What a client would print, and whether its exit status would be 0.
#[derive(Default)]
pub(super) struct Answer {
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
    pub succeeded: bool,
}

/// Whether a server with this `#{version}` is known to speak it. A letter marks a release of fixes.
pub(super) fn is_spoken_by(version: &str) -> bool {
    // The header's layouts in these releases agree only in this byte order.
    cfg!(target_endian = "little")
        && RELEASES.contains(&version.trim_end_matches(|it: char| it.is_ascii_lowercase()))
}

/// All that a client says before it listens, unless the words are more than one message holds.
pub(super) fn request(words: &[&str]) -> Option<Vec<u8>> {
    let mut command = u32::try_from(words.len()).ok()?.to_le_bytes().to_vec();
    command.extend(words.iter().flat_map(|word| word.bytes().chain([0])));
    if command.len() > MAX_PAYLOAD_BYTES || words.iter().any(|word| word.contains('\0')) {
        return None;
    }
    let messages = [
        message(IDENTIFY_FLAGS, &[&FLAG_UTF8.to_le_bytes()]),
        message(IDENTIFY_TERM, &[b"\0"]),
        message(IDENTIFY_TTY_NAME, &[b"\0"]),
        message(IDENTIFY_FOLDER, &[b"/\0"]),
        message(IDENTIFY_PID, &[&std::process::id().to_le_bytes()]),
        message(IDENTIFY_DONE, &[]),
        message(COMMAND, &[&command]),
    ];
    Some(messages.concat())
}

/// Sends a [`request`], and serves as the client's standard streams until the commands have run.
pub(super) fn converse(mut server: Connection, request: &[u8], input: &[u8]) -> io::Result<Answer> {
    server.write_all(request)?;
    let (mut server, mut answer) = (BufReader::new(server), Answer::default());
    loop {
        let (kind, payload) = receive(&mut server)?;
        // Each begins with a number: that of a stream, or the exit status.
        let Some((number, rest)) = payload.split_first_chunk::<4>() else {
            return Err(io::Error::other("the server is ending"));
        };
        match kind {
            WRITE_OPEN => {
                // A server that has said all and closed needs no reply.
                let _ = server.get_mut().write_all(&message(WRITE_READY, &[number, &NO_ERROR]));
            }
            WRITE if *number == STANDARD_ERROR => answer.errors.extend(rest),
            WRITE => answer.output.extend(rest),
            READ_OPEN => {
                let pieces = input.chunks(MAX_PAYLOAD_BYTES - number.len());
                let pieces = pieces.map(|piece| message(READ, &[number, piece]));
                let all = pieces.chain([message(READ_DONE, &[number, &NO_ERROR])]);
                server.get_mut().write_all(&all.collect::<Vec<_>>().concat())?;
            }
            EXIT => return Ok(Answer { succeeded: *number == NO_ERROR, ..answer }),
            _ => {}
        }
    }
}

fn message(kind: u32, payload: &[&[u8]]) -> Vec<u8> {
    let payload = payload.concat();
    let header = [kind, (HEADER_BYTES + payload.len()) as u32, VERSION, std::process::id()];
    header.into_iter().flat_map(u32::to_le_bytes).chain(payload).collect()
}

fn receive(server: &mut impl Read) -> io::Result<(u32, Vec<u8>)> {
    let mut read = |buffer: &mut [u8]| {
        server.read_exact(buffer).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => io::Error::other("the server closed the connection"),
            _ => error,
        })
    };
    let mut header = [0; HEADER_BYTES];
    read(&mut header)?;
    let kind = u32::from_le_bytes([header[0], header[1], header[2], header[3]]);
    let length = usize::from(u16::from_le_bytes([header[4], header[5]]));
    let mut payload = vec![0; length.saturating_sub(HEADER_BYTES)];
    read(&mut payload)?;
    Ok((kind, payload))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_releases_that_were_tried_are_spoken_to() {
        assert!(["3.3a", "3.4", "3.6b"].into_iter().all(is_spoken_by));
        assert!(!["3.2a", "3.7", "3.30", "next-3.6", "3.6-rc", ""].into_iter().any(is_spoken_by));
    }

    #[test]
    fn words_that_one_message_cannot_hold_make_no_request() {
        assert!(request(&[&"x".repeat(MAX_PAYLOAD_BYTES - 5)]).is_some());
        assert!(request(&[&"x".repeat(MAX_PAYLOAD_BYTES - 4)]).is_none());
        assert!(request(&["two\0words"]).is_none());
    }
}
