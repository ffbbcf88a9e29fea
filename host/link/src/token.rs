//! An invitation, as one word that a person carries to another machine.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use peerage_host::{Member, Problem};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::keys::{LinkId, Secret};

const PREFIX: &str = "peerage";
const VERSION: &str = "1";
/// Tells a slip in copying from an owner that does not answer.
const CHECKSUM_BYTES: usize = 4;

/// It has no time in it: only the clock of the machine that made it says when it has expired.
#[derive(Serialize, Deserialize)]
pub struct Token {
    pub goal: String,
    pub link: LinkId,
    /// With no credentials.
    pub urls: Vec<String>,
    pub owner: Member,
    /// The name of the machine that is invited.
    pub machine: String,
    pub secret: Secret,
}

impl Token {
    pub fn encode(&self) -> String {
        let mut bytes = serde_json::to_vec(self).unwrap_or_default();
        bytes.extend_from_slice(&Sha256::digest(&bytes)[..CHECKSUM_BYTES]);
        format!("{PREFIX}{VERSION}_{}", BASE64_URL_SAFE_NO_PAD.encode(bytes))
    }

    /// White space is ignored, since mail and terminals break long lines.
    pub fn decode(text: &str) -> Result<Self, Problem> {
        let invalid = |reason| Problem::new("token_invalid", reason);
        let word: String = text.trim_start_matches('\u{feff}').split_whitespace().collect();
        match word.strip_prefix(PREFIX).and_then(|rest| rest.split_once('_')) {
            Some((VERSION, body)) => Self::from_body(body)
                .ok_or_else(|| invalid("the token is cut short or changed; copy all of it again")),
            Some((version, _)) if version.parse::<u32>().is_ok() => {
                Err(invalid("the token is of a later release; upgrade peerage on this machine"))
            }
            _ => Err(invalid(
                "that is no token; run `peerage link invite NAME` on the machine that shares the goal",
            )),
        }
    }

    fn from_body(body: &str) -> Option<Self> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(body).ok()?;
        let (json, checksum) = bytes.split_last_chunk::<CHECKSUM_BYTES>()?;
        Sha256::digest(json).starts_with(checksum).then(|| serde_json::from_slice(json).ok())?
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn word() -> String {
        let token = Token {
            goal: "shop".into(),
            link: LinkId::generate().unwrap(),
            urls: vec!["nats://localhost".into()],
            owner: Member { id: "node".into(), name: "laptop".into(), key: "key".into() },
            machine: "build".into(),
            secret: Secret::generate().unwrap(),
        };
        token.encode()
    }

    #[test]
    fn it_is_read_however_its_lines_were_broken() {
        let word = word();
        let broken = format!("\u{feff} {}\r\n  {}\n", &word[..70], &word[70..]);
        assert_eq!(Token::decode(&broken).unwrap().encode(), word);
    }

    #[test]
    fn a_slip_in_copying_and_a_later_version_are_named() {
        let (word, reason) = (word(), |text: &str| Token::decode(text).err().unwrap().reason);
        for at in "peerage1_".len()..word.len() {
            let other = if &word[at..=at] == "A" { "B" } else { "A" };
            assert!(reason(&[&word[..at], other, &word[at + 1..]].concat()).contains("changed"));
            assert!(reason(&word[..at]).contains("cut short"));
        }
        assert!(reason(&word.replacen('1', "2", 1)).contains("later release"));
        assert!(reason("").contains("no token"));
    }
}
