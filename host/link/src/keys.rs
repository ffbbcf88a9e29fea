//! Keys, secrets and ids. In files, tokens and subjects each is URL-safe Base64.

use std::fmt::{self, Display};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use hpke::kem::X25519HkdfSha256;
use hpke::{Kem, Serializable};
use peerage_host::Problem;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

pub(crate) type KeyPair =
    (<X25519HkdfSha256 as Kem>::PrivateKey, <X25519HkdfSha256 as Kem>::PublicKey);

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Bytes<const N: usize>(pub [u8; N]);

impl<const N: usize> Bytes<N> {
    fn random() -> Result<Self, Problem> {
        let mut bytes = [0; N];
        getrandom::fill(&mut bytes).map(|()| Self(bytes)).map_err(|error| {
            let reason = format!("the system gives no random numbers: {error}; try again later");
            Problem::new("no_randomness", reason)
        })
    }
}

impl<const N: usize> From<Bytes<N>> for String {
    fn from(bytes: Bytes<N>) -> Self {
        BASE64_URL_SAFE_NO_PAD.encode(bytes.0)
    }
}

impl<const N: usize> TryFrom<String> for Bytes<N> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).ok().and_then(|it| it.try_into().ok());
        bytes.map(Self).ok_or_else(|| format!("expected {N} bytes in Base64"))
    }
}

/// Names a link to the server, which is never told the goal.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct LinkId(pub(crate) Bytes<12>);

impl LinkId {
    pub fn generate() -> Result<Self, Problem> {
        Bytes::random().map(Self)
    }
}

impl Display for LinkId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        String::from(self.0).fmt(formatter)
    }
}

/// The seed of one machine's key pair for one link.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct PrivateKey(Bytes<32>);

impl PrivateKey {
    pub fn generate() -> Result<Self, Problem> {
        Bytes::random().map(Self)
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(Bytes(self.pair().1.to_bytes().into()))
    }

    pub(crate) fn pair(&self) -> KeyPair {
        X25519HkdfSha256::derive_keypair(&self.0.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PublicKey(pub(crate) Bytes<32>);

impl PublicKey {
    pub fn parse(text: &str) -> Option<Self> {
        text.to_owned().try_into().ok().map(Self)
    }
}

impl Display for PublicKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        String::from(self.0).fmt(formatter)
    }
}

/// What proves that a machine was invited.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secret(Bytes<32>);

/// All that the inviting machine keeps of a secret.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Digest(Bytes<32>);

impl Secret {
    pub fn generate() -> Result<Self, Problem> {
        Bytes::random().map(Self)
    }

    pub fn digest(&self) -> Digest {
        Digest(Bytes(Sha256::digest(self.0.0).into()))
    }
}
