//! A new machine's application, and the owner's verdict. The token gave the applicant the owner's
//! key, so only the owner can read the secret or answer.

use std::time::Duration;

use async_nats::{Client, Request};
use peerage_host::Problem;
use serde::{Deserialize, Serialize};
use tokio::time::{Instant, sleep};

use crate::envelope::{Purpose, Sealer};
use crate::keys::{PrivateKey, PublicKey, Secret};
use crate::token::Token;

/// Long enough for an owner to find a server that has just come back.
const PATIENCE: Duration = Duration::from_secs(15);
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(5);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

#[derive(Serialize, Deserialize)]
struct Application {
    node: String,
    secret: Secret,
}

/// A machine that asks to be admitted, and has proven that it holds this key.
pub struct Applicant {
    pub node: String,
    pub key: PublicKey,
    pub secret: Secret,
}

impl Applicant {
    pub(crate) fn read(sealer: &Sealer, envelope: &[u8]) -> Option<Self> {
        let (key, content) = sealer.open(Purpose::Application, envelope)?;
        let Application { node, secret } = serde_json::from_slice(&content).ok()?;
        Some(Self { node, key, secret })
    }
}

pub(crate) fn seal_verdict(
    sealer: &Sealer,
    to: &PublicKey,
    verdict: &Result<(), Problem>,
) -> Option<Vec<u8>> {
    sealer.seal(Purpose::Verdict, to, &serde_json::to_vec(verdict).ok()?)
}

/// The key is new for each join, so no earlier verdict can be passed off as this one.
pub(crate) async fn apply(
    client: &Client,
    token: &Token,
    key: &PrivateKey,
    node: &str,
) -> Result<(), Problem> {
    let sealer = Sealer::new(token.link, key);
    let application = Application { node: node.to_owned(), secret: token.secret.clone() };
    let content = serde_json::to_vec(&application).unwrap_or_default();
    let sealed = PublicKey::parse(&token.owner.key)
        .and_then(|owner| Some((owner, sealer.seal(Purpose::Application, &owner, &content)?)));
    let (owner, envelope) = sealed.ok_or_else(|| {
        Problem::new("token_invalid", "the token's key cannot be used; ask for a new token")
    })?;

    let deadline = Instant::now() + PATIENCE;
    while Instant::now() < deadline {
        let request =
            Request::new().payload(envelope.clone().into()).timeout(Some(ATTEMPT_TIMEOUT));
        if let Ok(answer) = client.send_request(token.link.joining_subject(&owner), request).await
            && let Some((sender, content)) = sealer.open(Purpose::Verdict, &answer.payload)
            && sender == owner
            && let Ok(verdict) = serde_json::from_slice(&content)
        {
            return verdict;
        }
        sleep(RETRY_PAUSE).await;
    }
    let reason = format!(
        "{} does not answer on this NATS server; check with `peerage link status` there that it is \
         connected to the same server and account, and try again",
        token.owner.name
    );
    Err(Problem::new("owner_unreachable", reason))
}
