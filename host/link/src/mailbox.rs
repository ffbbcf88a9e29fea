//! The link's JetStream stream, where frames wait for a machine that is away. Nothing rests on it:
//! a sender keeps each message until its target has it.
//!
//! It has no consumers, so there is only the stream to make again when the server has lost it.

use std::fmt::Display;
use std::time::Duration;

use async_nats::Client;
use async_nats::jetstream::stream::{Config, RawMessageErrorKind, Stream};
use async_nats::jetstream::{self, Context};
use peerage_host::Problem;

use crate::keys::{LinkId, PublicKey};

const MAX_AGE: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_BYTES: i64 = 64 << 20;
/// So that one machine that stays away does not push out what waits for the others.
const MAX_FRAMES_PER_MACHINE: i64 = 4096;
const CLUSTER_REPLICAS: usize = 3;

pub struct Mailbox {
    stream: Stream,
    subject: String,
}

impl Mailbox {
    /// One machine's part of the stream, which is made if it is not there.
    pub async fn open(client: &Client, link: LinkId, own: &PublicKey) -> Result<Self, Problem> {
        let context = jetstream::new(client.clone());
        let is_clustered = client.server_info().cluster.is_some();
        let mut stream =
            stream(&context, link, if is_clustered { CLUSTER_REPLICAS } else { 1 }).await;
        if is_clustered && stream.is_err() {
            stream = self::stream(&context, link, 1).await;
        }
        Ok(Self { stream: stream?, subject: link.durable_subject(own) })
    }

    /// The first envelope after this sequence number, and its own.
    pub async fn next_after(&self, sequence: u64) -> Result<Option<(u64, Vec<u8>)>, Problem> {
        let from = sequence.saturating_add(1);
        match self.stream.get_first_raw_message_by_subject(&self.subject, from).await {
            Ok(message) => Ok(Some((message.sequence.max(from), message.payload.into()))),
            Err(error) if matches!(error.kind(), RawMessageErrorKind::NoMessageFound) => Ok(None),
            Err(error) => Err(unavailable(error)),
        }
    }

    pub async fn empty(&self) -> Result<(), Problem> {
        self.stream.purge().filter(&self.subject).await.map(drop).map_err(unavailable)
    }

    pub async fn remove_all(client: &Client, link: LinkId) -> Result<(), Problem> {
        let context = jetstream::new(client.clone());
        context.delete_stream(link.stream_name()).await.map(drop).map_err(unavailable)
    }
}

async fn stream(context: &Context, link: LinkId, num_replicas: usize) -> Result<Stream, Problem> {
    let config = Config {
        name: link.stream_name(),
        subjects: vec![link.all_durable_subjects()],
        max_age: MAX_AGE,
        max_bytes: MAX_BYTES,
        max_messages_per_subject: MAX_FRAMES_PER_MACHINE,
        num_replicas,
        ..Config::default()
    };
    context.get_or_create_stream(config).await.map_err(unavailable)
}

fn unavailable(error: impl Display) -> Problem {
    let reason = format!(
        "the NATS server's JetStream cannot keep messages for a machine that is away: {error}; \
         start the server with -js, and let this account have a stream of {} MiB",
        MAX_BYTES >> 20
    );
    Problem::new("jetstream_unavailable", reason)
}
