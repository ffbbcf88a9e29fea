//! All that the server ever sees: HPKE (RFC 9180) in its authenticated mode, with X25519,
//! HKDF-SHA256 and ChaCha20-Poly1305. That binds each envelope to its sender and its recipient.
//!
//! ```text
//! version (1) | sender's public key (32) | encapsulated key (32) | ciphertext | tag (16)
//! ```

use hpke::aead::ChaCha20Poly1305 as Aead;
use hpke::kdf::HkdfSha256 as Kdf;
use hpke::kem::X25519HkdfSha256 as Kem;
use hpke::{Deserializable, OpModeR, OpModeS, Serializable};

use crate::keys::{Bytes, KeyPair, LinkId, PrivateKey, PublicKey};

const VERSION: u8 = 1;
const KEY_BYTES: usize = 32;
const TAG_BYTES: usize = 16;
/// The component's limit.
const MAX_FRAME_BYTES: usize = 256 << 10;
pub const MAX_BYTES: usize = 1 + 2 * KEY_BYTES + MAX_FRAME_BYTES + TAG_BYTES;

/// An envelope opens only for the purpose that it was sealed for.
#[derive(Clone, Copy)]
pub enum Purpose {
    Frame = 1,
    Application = 2,
    Verdict = 3,
}

/// Seals and opens for one machine on one link.
pub struct Sealer {
    link: LinkId,
    pair: KeyPair,
}

impl Sealer {
    pub fn new(link: LinkId, key: &PrivateKey) -> Self {
        Self { link, pair: key.pair() }
    }

    /// None if nothing can be encrypted to that key.
    pub fn seal(&self, purpose: Purpose, to: &PublicKey, content: &[u8]) -> Option<Vec<u8>> {
        let (mode, info) = (OpModeS::Auth(self.pair.clone()), self.info(purpose));
        let recipient = Deserializable::from_bytes(&to.0.0).ok()?;
        let (encapsulated, ciphertext) =
            hpke::single_shot_seal::<Aead, Kdf, Kem>(&mode, &recipient, &info, content, &[])
                .ok()?;
        let (sender, encapsulated) = (self.pair.1.to_bytes(), encapsulated.to_bytes());
        Some([&[VERSION], &sender[..], &encapsulated[..], &ciphertext[..]].concat())
    }

    /// The content, and the key that is proven to have sealed it.
    pub fn open(&self, purpose: Purpose, envelope: &[u8]) -> Option<(PublicKey, Vec<u8>)> {
        let rest = envelope.strip_prefix(&[VERSION]).filter(|_| envelope.len() <= MAX_BYTES)?;
        let (sender, rest) = rest.split_first_chunk::<KEY_BYTES>()?;
        let (encapsulated, ciphertext) = rest.split_first_chunk::<KEY_BYTES>()?;
        let content = hpke::single_shot_open::<Aead, Kdf, Kem>(
            &OpModeR::Auth(Deserializable::from_bytes(sender).ok()?),
            &self.pair.0,
            &Deserializable::from_bytes(encapsulated).ok()?,
            &self.info(purpose),
            ciphertext,
            &[],
        );
        Some((PublicKey(Bytes(*sender)), content.ok()?))
    }

    fn info(&self, purpose: Purpose) -> Vec<u8> {
        [&b"peerage link"[..], &[VERSION, purpose as u8], &self.link.0.0].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn machines() -> (LinkId, [PrivateKey; 3]) {
        (LinkId::generate().unwrap(), [(); 3].map(|()| PrivateKey::generate().unwrap()))
    }

    #[test]
    fn only_its_recipient_opens_it_and_only_on_its_link_and_for_its_purpose() {
        let (link, [sender, recipient, other]) = machines();
        let sealed = Sealer::new(link, &sender).seal(Purpose::Frame, &recipient.public(), b"words");
        let sealed = sealed.unwrap();
        let open = |link, key, purpose| Sealer::new(link, key).open(purpose, &sealed);

        assert!(open(link, &recipient, Purpose::Frame) == Some((sender.public(), b"words".into())));
        assert!(open(link, &other, Purpose::Frame).is_none());
        assert!(open(link, &sender, Purpose::Frame).is_none());
        assert!(open(link, &recipient, Purpose::Verdict).is_none());
        assert!(open(LinkId::generate().unwrap(), &recipient, Purpose::Frame).is_none());
    }

    #[test]
    fn no_byte_can_be_changed_or_cut_and_no_other_sender_named() {
        let (link, [sender, recipient, other]) = machines();
        let sealed = Sealer::new(link, &sender).seal(Purpose::Frame, &recipient.public(), b"words");
        let (mut sealed, opener) = (sealed.unwrap(), Sealer::new(link, &recipient));
        for at in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[at] ^= 0x80;
            assert!(opener.open(Purpose::Frame, &changed).is_none(), "byte {at}");
            assert!(opener.open(Purpose::Frame, &sealed[..at]).is_none(), "{at} bytes");
        }
        sealed[1..=KEY_BYTES].copy_from_slice(&other.public().0.0);
        assert!(opener.open(Purpose::Frame, &sealed).is_none());
    }

    #[test]
    fn the_largest_frame_opens_and_a_larger_one_does_not() {
        let (link, [key, ..]) = machines();
        let sealer = Sealer::new(link, &key);
        for (bytes, opens) in [(MAX_FRAME_BYTES, true), (MAX_FRAME_BYTES + 1, false)] {
            let sealed = sealer.seal(Purpose::Frame, &key.public(), &vec![0; bytes]).unwrap();
            assert_eq!(sealer.open(Purpose::Frame, &sealed).is_some(), opens);
        }
    }
}
