//! An agent's end of an input channel: prompts come from the daemon, and outcomes go back.

use std::io::BufReader;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use peerage_host::{Clock, HandoverOutcome};

use crate::client::Client;
use crate::wire::{self, ChannelAnswer, ChannelRole, Operation, Prompt};

/// A daemon that has just gone is tried often, and one that stays away rarely.
const MIN_PAUSE: Duration = Duration::from_millis(50);
const MAX_PAUSE: Duration = Duration::from_secs(1);

pub struct Channel {
    reader: BufReader<UnixStream>,
    writer: Arc<Mutex<UnixStream>>,
}

/// A prompt that awaits its outcome.
pub struct Offer {
    pub prompt: Prompt,
    writer: Arc<Mutex<UnixStream>>,
}

impl Offer {
    pub fn has_expired(&self) -> bool {
        Clock::default().now().wall_ms > self.prompt.expires_at_ms
    }

    pub fn answer(&self, outcome: HandoverOutcome) {
        let answer = ChannelAnswer::Outcome { id: self.prompt.id, outcome };
        let _ = self.writer.lock().map(|stream| wire::send(&*stream, &answer));
    }
}

impl Channel {
    pub fn open(client: &Client, role: ChannelRole) -> Option<Self> {
        let mut client = client.passive();
        client.caller.agents_only = true;
        let mut connection = client.connect().ok()?;
        client.ask_on::<()>(&mut connection, &Operation::AttachChannel(role)).ok()?;
        let stream = connection.reader.get_ref();
        let _ = stream.set_read_timeout(None);
        let writer = Arc::new(Mutex::new(stream.try_clone().ok()?));
        Some(Self { reader: connection.reader, writer })
    }

    /// None once the daemon has gone. A line that it cut short is not passed on.
    fn next(&mut self) -> Option<Offer> {
        let prompt = wire::receive(&mut self.reader, u64::MAX).ok()?;
        Some(Offer { prompt, writer: Arc::clone(&self.writer) })
    }

    /// The one prompt that comes in this time.
    pub fn only_offer(mut self, within: Duration) -> Option<Offer> {
        let stream = self.reader.get_ref().try_clone().ok()?;
        // From then on the daemon's write fails, so it knows that nothing was taken.
        thread::spawn(move || {
            thread::sleep(within);
            stream.shutdown(Shutdown::Read)
        });
        let offer = self.next();
        let _ = self.reader.get_ref().shutdown(Shutdown::Read);
        offer
    }
}

/// Keeps a channel open with whichever daemon runs, and passes on each prompt.
pub fn serve(client: &Client, role: ChannelRole, mut take: impl FnMut(Offer)) -> ! {
    let mut lost_at = Instant::now();
    loop {
        if let Some(mut channel) = Channel::open(client, role) {
            std::iter::from_fn(|| channel.next()).for_each(&mut take);
            lost_at = Instant::now();
        }
        thread::sleep((lost_at.elapsed() / 4).clamp(MIN_PAUSE, MAX_PAUSE));
    }
}
