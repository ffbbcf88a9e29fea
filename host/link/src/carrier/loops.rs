//! What a carrier does side by side: send, receive, look after its mailbox, and hear applicants.
//!
//! Every frame goes straight to its machine, and never waits for JetStream. The stream only takes a
//! copy of the durable ones, which a machine reads after a gap and otherwise throws away.

use std::cell::RefCell;
use std::sync::Arc;
use std::time::Duration;

use async_nats::{Client, Message};
use futures_util::{Stream, StreamExt, stream};
use peerage_host::{Frame, Problem};
use tokio::sync::{Notify, watch};
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use super::connection::Monitor;
use super::roster::Roster;
use super::{Condition, Node, is_revoked};
use crate::Membership;
use crate::envelope::{Purpose, Sealer};
use crate::joining::{Applicant, seal_verdict};
use crate::keys::{LinkId, PublicKey};
use crate::mailbox::Mailbox;

/// The most frames that the node is given at once, so that its own callers never wait for long.
const BATCH: usize = 16;
const RETRY_PAUSE: Duration = Duration::from_secs(2);
/// How long frames wait for a server that came back empty to have the stream again.
const STREAM_PATIENCE: Duration = Duration::from_secs(1);
/// How often the stream is looked for when nothing else happens.
const STREAM_CHECK: Duration = Duration::from_secs(60);
/// How long the copy of a frame that has arrived stays on the server.
const EMPTYING_DELAY: Duration = Duration::from_secs(5);
const REFUSAL_PAUSE: Duration = Duration::from_millis(100);
const FLUSH_PATIENCE: Duration = Duration::from_secs(1);

struct Loops {
    link: LinkId,
    own_key: PublicKey,
    sealer: Sealer,
    client: Client,
    monitor: Monitor,
    roster: RefCell<Roster>,
    durable_frame_came: Notify,
}

/// Returns once the link has ended.
pub async fn carry(
    membership: Membership,
    node: Arc<dyn Node>,
    condition: watch::Sender<Condition>,
) {
    let Membership { link, key, server } = membership;
    let monitor = Monitor { node, condition, gaps: watch::Sender::new(()) };
    let loops = Loops {
        link,
        own_key: key.public(),
        sealer: Sealer::new(link, &key),
        client: monitor.connect(&server).await,
        monitor,
        roster: RefCell::default(),
        durable_frame_came: Notify::new(),
    };
    loops.run().await;
    let _ = timeout(FLUSH_PATIENCE, loops.client.flush()).await;
}

impl Loops {
    async fn run(&self) -> Option<()> {
        let (link, key) = (self.link, &self.own_key);
        self.read_roster().await;
        let passing = self.client.subscribe(link.passing_subject(key)).await.ok()?;
        let durable = self.client.subscribe(link.durable_subject(key)).await.ok()?;
        let durable = durable.inspect(|_| self.durable_frame_came.notify_one());
        let applications = self.client.subscribe(link.joining_subject(key)).await.ok()?;
        tokio::select! {
            () = self.send() => {}
            () = self.receive(stream::select(passing, durable)) => {}
            () = self.keep_mailbox() => {}
            () = self.hear_applicants(applications) => {}
        }
        Some(())
    }

    async fn ask<T: Send + 'static>(
        &self,
        call: impl FnOnce(&dyn Node) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let node = Arc::clone(&self.monitor.node);
        let failed = |_| Err(Problem::new("link_failed", "the link has a fault; see the log"));
        spawn_blocking(move || call(&*node)).await.unwrap_or_else(failed)
    }

    fn count(&self, change: impl FnOnce(&mut Condition)) {
        self.monitor.condition.send_modify(change);
    }

    async fn read_roster(&self) {
        match self.ask(|node| node.link()).await {
            Ok(link) => self.roster.borrow_mut().update(&link),
            Err(_) => self.roster.borrow_mut().mark = None,
        }
    }

    /// With no connection no frames are taken, so the node makes none.
    async fn send(&self) {
        let mut gaps = self.monitor.gaps.subscribe();
        loop {
            self.monitor.connected().await;
            let mut frames = match self.ask(|node| node.take_frames()).await {
                Ok(frames) => frames,
                Err(problem) if problem.code == "not_linked" => return,
                Err(problem) => {
                    self.monitor.node.log(&problem.reason);
                    sleep(RETRY_PAUSE).await;
                    continue;
                }
            };
            if !self.monitor.is_connected() {
                frames.retain(|frame| frame.is_durable);
                self.monitor.connected().await;
            }
            if frames.iter().any(|it| it.is_durable) && gaps.has_changed().unwrap_or_default() {
                gaps.mark_unchanged();
                let _ = timeout(STREAM_PATIENCE, self.open_mailbox()).await;
            }
            for frame in frames {
                self.publish(frame).await;
            }
        }
    }

    async fn publish(&self, Frame { to, data, is_durable }: Frame) -> Option<()> {
        if self.roster.borrow().key_of(&to).is_none() {
            self.read_roster().await;
        }
        let key = self.roster.borrow().key_of(&to)?;
        let envelope = self.sealer.seal(Purpose::Frame, &key, data.as_bytes())?;
        self.count(|it| {
            it.frames_sent += 1;
            it.bytes_sent += envelope.len() as u64;
        });
        let subject = match is_durable {
            true => self.link.durable_subject(&key),
            false => self.link.passing_subject(&key),
        };
        self.client.publish(subject, envelope.into()).await.ok()
    }

    async fn receive(&self, messages: impl Stream<Item = Message> + Unpin) {
        let mut batches = messages.ready_chunks(BATCH);
        while let Some(batch) = batches.next().await {
            let frames = batch.iter().filter_map(|it| self.open(&it.payload)).collect::<Vec<_>>();
            for run in frames.chunk_by(|one, next| one.0 == next.0) {
                let texts = run.iter().map(|(_, frame)| frame.clone()).collect();
                // What the node could not take is sent again.
                let _ = self.deliver(&run[0].0, texts).await;
            }
        }
    }

    fn open(&self, envelope: &[u8]) -> Option<(PublicKey, String)> {
        let opened = self.sealer.open(Purpose::Frame, envelope);
        let opened = opened.and_then(|(key, bytes)| Some((key, String::from_utf8(bytes).ok()?)));
        self.count(|it| {
            it.frames_received += 1;
            it.bytes_received += envelope.len() as u64;
            it.bad_frames += u64::from(opened.is_none());
        });
        opened
    }

    async fn deliver(&self, key: &PublicKey, frames: Vec<String>) -> Result<(), Problem> {
        let Some(sender) = self.roster.borrow().node_with(key) else {
            self.count(|it| it.stray_frames += frames.len() as u64);
            return Ok(());
        };
        let mark = Some(self.ask(|node| node.receive_frames(sender, frames)).await?);
        if self.roster.borrow().mark != mark {
            self.roster.borrow_mut().mark = mark;
            self.read_roster().await;
        }
        Ok(())
    }

    async fn open_mailbox(&self) -> Result<Mailbox, Problem> {
        Mailbox::open(&self.client, self.link, &self.own_key).await
    }

    /// Returns once the link is revoked, and so never makes a stream that its owner has removed.
    async fn keep_mailbox(&self) {
        let mut gaps = self.monitor.gaps.subscribe();
        let mut has_unread = true;
        loop {
            self.monitor.connected().await;
            if self.ask(|node| node.link()).await.is_ok_and(|link| is_revoked(&link)) {
                return;
            }
            has_unread |= gaps.has_changed().unwrap_or_default();
            gaps.mark_unchanged();
            let trouble = tokio::select! {
                biased;
                // Frames that came in the gap must be read before any is thrown away.
                _ = gaps.changed() => {
                    has_unread = true;
                    continue;
                }
                tended = self.tend_mailbox(has_unread) => tended.err(),
            };
            has_unread &= trouble.is_some();
            let pause = if trouble.is_some() { RETRY_PAUSE } else { STREAM_CHECK };
            self.count(|it| it.mailbox_trouble = trouble);
            let copies_are_old = async {
                self.durable_frame_came.notified().await;
                sleep(EMPTYING_DELAY).await;
            };
            tokio::select! {
                _ = gaps.changed() => has_unread = true,
                () = copies_are_old => {}
                () = sleep(pause) => {}
            }
        }
    }

    async fn tend_mailbox(&self, has_unread: bool) -> Result<(), Problem> {
        let mailbox = self.open_mailbox().await?;
        let mut last = 0;
        while has_unread && let Some((sequence, envelope)) = mailbox.next_after(last).await? {
            if let Some((key, frame)) = self.open(&envelope) {
                self.deliver(&key, vec![frame]).await?;
            }
            last = sequence;
        }
        mailbox.empty().await
    }

    async fn hear_applicants(&self, mut applications: impl Stream<Item = Message> + Unpin) {
        while let Some(Message { payload, reply, .. }) = applications.next().await {
            let Some((applicant, reply)) = Applicant::read(&self.sealer, &payload).zip(reply)
            else {
                self.count(|it| it.bad_frames += 1);
                continue;
            };
            let key = applicant.key;
            let verdict = self.ask(move |node| node.admit(&applicant)).await;
            self.read_roster().await;
            if let Some(envelope) = seal_verdict(&self.sealer, &key, &verdict) {
                let _ = self.client.publish(reply, envelope.into()).await;
            }
            if verdict.is_err() {
                sleep(REFUSAL_PAUSE).await;
            }
        }
    }
}
