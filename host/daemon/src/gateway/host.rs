//! The host, as its gateway sees it on standard input and output.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::sync::mpsc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use peerage_host::gateway::protocol::{self, ForGateway, ForHost, Line, decode};
use peerage_host::{HandoverOutcome, Problem};
use peerage_providers::process;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::server::channels::Channels;

type Recipient = Box<dyn FnOnce(Result<Value, Problem>) + Send>;

#[derive(Default)]
struct Questions {
    last_id: u64,
    open: HashMap<u64, Recipient>,
}

#[derive(Clone, Default)]
pub struct Host(Arc<Mutex<Questions>>);

/// An answer that is on its way. Questions that are asked together cost the host one turn of its loop.
pub struct Awaited(mpsc::Receiver<Result<Value, Problem>>);

impl Awaited {
    pub fn answer<T: DeserializeOwned>(self) -> Result<T, Problem> {
        let lost = |_| Problem::new("host_not_running", "the host has ended; try again");
        decode(self.0.recv().map_err(lost)??)
    }
}

impl Host {
    /// The process ends when the host closes its end, or dies.
    pub fn attach(channels: Channels) -> Result<Self, Problem> {
        let host = Self::default();
        let reader = host.clone();
        let read = move || {
            let lines = io::stdin().lock().split(b'\n').map_while(Result::ok);
            lines.filter_map(|it| Line::parse(&it)).for_each(|it| reader.take(it, &channels));
            std::process::exit(0)
        };
        let failed = |error: io::Error| Problem::new("gateway_failed", error.to_string());
        thread::Builder::new().spawn::<_, ()>(read).map(|_| host).map_err(failed)
    }

    pub fn ask(&self, question: &ForHost) -> Awaited {
        let (sender, answer) = mpsc::channel();
        self.ask_then(question, move |answer| drop(sender.send(answer)));
        Awaited(answer)
    }

    /// Returns the question's id. The recipient must not block.
    pub fn ask_then(
        &self,
        question: &ForHost,
        recipient: impl FnOnce(Result<Value, Problem>) + Send + 'static,
    ) -> u64 {
        let mut questions = self.questions();
        questions.last_id += 1;
        let id = questions.last_id;
        questions.open.insert(id, Box::new(recipient));
        drop(questions);
        write(&protocol::question(id, question));
        id
    }

    pub fn owes(&self, id: u64) -> bool {
        self.questions().open.contains_key(&id)
    }

    fn take(&self, line: Line<ForGateway>, channels: &Channels) {
        match line {
            Line::Answer(id, answer) => {
                let recipient = self.questions().open.remove(&id);
                recipient.into_iter().zip([answer]).for_each(|(to, answer)| to(answer));
            }
            Line::Question(id, Err(problem)) => answer::<()>(id, Err(problem)),
            Line::Question(id, Ok(ForGateway::ChannelOpen { binding })) => {
                answer(id, Ok(channels.is_open(&binding)));
            }
            Line::Question(id, Ok(ForGateway::Process { pid })) => {
                let reason = format!("process {pid} has ended already; check its command");
                answer(id, process::identify(pid).ok_or(Problem::new("not_running", reason)));
            }
            Line::Question(id, Ok(ForGateway::HandOver { order })) => {
                let act = channels.hand_over(order);
                if let Err(error) = thread::Builder::new().spawn(move || answer(id, Ok(act()))) {
                    answer(id, Ok(HandoverOutcome::Unavailable(error.to_string())));
                }
            }
        }
    }

    fn questions(&self) -> MutexGuard<'_, Questions> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn answer<T: Serialize>(id: u64, answer: Result<T, Problem>) {
    write(&protocol::answer(id, answer));
}

fn write(line: &[u8]) {
    if io::stdout().lock().write_all(line).is_err() {
        std::process::exit(0);
    }
}
