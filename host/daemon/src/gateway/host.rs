//! The host, as its gateway sees it on standard input and output.

use std::collections::HashMap;
use std::io::{self, BufRead, Write};
use std::sync::mpsc;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use peerage_host::gateway::protocol::{self, ForGateway, ForHost, Line, decode};
use peerage_host::{Caller, Detail, HandoverOutcome, Output, Problem, Reply, Request};
use peerage_providers::process;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::joining::Joins;
use crate::client::unexpected_answer;
use crate::home::Home;
use crate::server::channels::Channels;
use crate::wire::Answer;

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
    pub fn attach(home: &Home, channels: Channels) -> Result<(Self, Arc<Joins>), Problem> {
        let host = Self::default();
        let (reader, joins) = (host.clone(), Arc::new(Joins::new(host.clone(), home)));
        let resumed = Arc::clone(&joins);
        let read = move || {
            let lines = io::stdin().lock().split(b'\n').map_while(Result::ok);
            lines
                .filter_map(|it| Line::parse(&it))
                .for_each(|it| reader.take(it, &channels, &joins));
            std::process::exit(0)
        };
        thread::Builder::new().spawn::<_, ()>(read).map_err(no_thread)?;
        Ok((host, resumed))
    }

    /// Makes a call that has a typed result, as the host's operator.
    pub fn query<T: TryFrom<Output>>(&self, request: Request) -> Result<T, Problem> {
        match self.as_operator(request).answer()? {
            Answer::Output(output) => output.try_into().map_err(|_| unexpected_answer()),
            Answer::Reply(Reply::Refused(problem)) => Err(problem),
            Answer::Reply(_) => Err(unexpected_answer()),
        }
    }

    /// The same for one that is answered with `done`.
    pub fn perform(&self, request: Request) -> Result<Vec<Detail>, Problem> {
        match self.as_operator(request).answer()? {
            Reply::Done(details) => Ok(details),
            Reply::Refused(problem) => Err(problem),
            _ => Err(unexpected_answer()),
        }
    }

    fn as_operator(&self, request: Request) -> Awaited {
        self.ask(&ForHost::Call { caller: Caller::operator(), request: Box::new(request) })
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

    fn take(&self, line: Line<ForGateway>, channels: &Channels, joins: &Arc<Joins>) {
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
            Line::Question(id, Ok(ForGateway::Join(options))) => {
                let joins = Arc::clone(joins);
                answer_later(id, move || joins.join(&options));
            }
            Line::Question(id, Ok(ForGateway::Leave { goal })) => {
                let joins = Arc::clone(joins);
                answer_later(id, move || joins.leave(&goal));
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

fn no_thread(error: io::Error) -> Problem {
    Problem::new("gateway_failed", error.to_string())
}

/// For work that has questions of its own for the host, whose answers this thread must read.
fn answer_later<T: Serialize>(id: u64, work: impl FnOnce() -> Result<T, Problem> + Send + 'static) {
    if let Err(error) = thread::Builder::new().spawn(move || answer(id, work())) {
        answer::<()>(id, Err(no_thread(error)));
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
