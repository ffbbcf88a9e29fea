//! Calls that return once their effects are performed, for a host with no event loop of its own.

use std::time::Duration;

use super::Driver;
use crate::values::*;
use crate::{Error, Peerage, Store, Terminals};

/// How often [`Driver::poll`] asks to be called while jobs run on other threads, or it serves.
pub(super) const JOB_POLL: Duration = Duration::from_millis(5);

impl<S: Store, T: Terminals> Driver<S, T> {
    /// Opens the exchange and reads the store.
    pub fn open(peerage: Peerage, store: S, terminals: T) -> Result<Self, Error> {
        Self::new(peerage, store, terminals).opened()
    }

    pub(super) fn opened(mut self) -> Result<Self, Error> {
        self.open_exchange()?;
        match self.call(&Caller::operator(), &Request::Ready)? {
            Reply::Refused(problem) => Err(problem.into()),
            _ => Ok(self),
        }
    }

    /// Makes a call and blocks until it is answered.
    pub fn call(&mut self, caller: &Caller, request: &Request) -> Result<Reply, Error> {
        self.answer_to(caller, request).map(|(reply, _)| reply)
    }

    /// The same for a call with a typed result, such as [`Summary`]. A refusal is an error.
    pub fn query<R: TryFrom<Output>>(
        &mut self,
        caller: &Caller,
        request: &Request,
    ) -> Result<R, Error> {
        let misfit = || Problem::new("invalid_argument", "that call has no result of this type");
        match self.answer_to(caller, request)? {
            (Reply::Refused(problem), _) => Err(problem.into()),
            (_, output) => Ok(output.and_then(|it| it.try_into().ok()).ok_or_else(misfit)?),
        }
    }

    /// Sends a message in `auto` mode, and returns once it is stored. A refusal is an error.
    pub fn send(&mut self, caller: &Caller, target: &str, body: &str) -> Result<Receipt, Error> {
        self.receipt(caller, &Request::send(target, body))
    }

    /// A message's receipt, once its outcome is known or the time is up.
    pub fn settle(
        &mut self,
        caller: &Caller,
        message_id: &str,
        timeout_ms: u64,
    ) -> Result<Receipt, Error> {
        self.receipt(caller, &Request::Settle { message_id: message_id.to_owned(), timeout_ms })
    }

    /// Sends a request in `auto` mode, and returns once it has ended or is stuck, or the time is up.
    pub fn ask(
        &mut self,
        caller: &Caller,
        target: &str,
        body: &str,
        timeout_ms: u64,
    ) -> Result<RequestStatus, Error> {
        let letter = Letter { body: body.to_owned(), ..Letter::default() };
        let (target, waits) = (target.to_owned(), timeout_ms > 0);
        let asked =
            self.receipt(caller, &Request::Ask { target, letter, mode: Mode::Auto, waits })?;
        let mut collection = self.collect(caller, &[&asked.message_id], false, timeout_ms)?;
        collection.requests.pop().ok_or_else(|| Error::Trap("it collected no request".into()))
    }

    /// Waits for all these requests or, with `any`, for one. It returns early if one is stuck.
    pub fn collect(
        &mut self,
        caller: &Caller,
        message_ids: &[&str],
        any: bool,
        timeout_ms: u64,
    ) -> Result<Collection, Error> {
        let message_ids = message_ids.iter().map(|&id| id.to_owned()).collect();
        self.query(caller, &Request::Collect { message_ids, any, timeout_ms })
    }

    fn receipt(&mut self, caller: &Caller, request: &Request) -> Result<Receipt, Error> {
        match self.call(caller, request)? {
            Reply::Receipt(receipt) | Reply::Settlement(Settlement { receipt, .. }) => Ok(receipt),
            Reply::Refused(problem) => Err(problem.into()),
            _ => Err(Error::Trap("it gave another kind of answer".into())),
        }
    }

    /// Makes a call without waiting, and returns its ticket for [`Driver::take_reply`].
    pub fn begin(&mut self, caller: &Caller, request: &Request) -> Result<u64, Error> {
        let ticket = self.queue_call(caller.clone(), request)?;
        self.perform_all().map(|()| ticket)
    }

    /// The answer to a call, once it has come. [`Driver::take_answer`] also gives typed results.
    pub fn take_reply(&mut self, ticket: u64) -> Option<Reply> {
        self.exchange.answers.remove(&ticket).map(|(reply, _)| reply)
    }

    /// Gives the component an event, such as [`Peerage::changed`], and does what follows from it.
    pub fn notify(
        &mut self,
        event: impl FnOnce(&mut Peerage, Instant) -> Result<Step, Error>,
    ) -> Result<(), Error> {
        self.queue_event(event)?;
        self.perform_all()
    }

    /// Does what is due, and returns how long until more is. With `None`, nothing is until the next call.
    pub fn poll(&mut self) -> Result<Option<Duration>, Error> {
        self.notify(Peerage::tick)?;
        let is_listening = !self.exchange.jobs.is_empty() || self.serving.is_some();
        Ok(self.tick_in().into_iter().chain(is_listening.then_some(JOB_POLL)).min())
    }

    /// Does all that comes due in this time, and sleeps in between.
    pub fn run_for(&mut self, time: Duration) -> Result<(), Error> {
        let began = std::time::Instant::now();
        self.poll()?;
        while let Some(left) = time.checked_sub(began.elapsed()) {
            self.pause(left)?;
            self.poll()?;
        }
        Ok(())
    }

    /// Waits until there is something to do, or for this long.
    fn pause(&mut self, longest: Duration) -> Result<(), Error> {
        let pause = self.tick_in().map_or(longest, |due| due.min(longest));
        match (self.exchange.jobs.is_empty(), self.serving.is_some()) {
            (true, _) => self.take_line(pause),
            (false, true) => self.take_line(pause.min(JOB_POLL)),
            (false, false) => self.take_finished_job(pause),
        }
        .map(drop)
    }

    fn perform_all(&mut self) -> Result<(), Error> {
        while self.perform_next()? {}
        Ok(())
    }

    fn answer_to(
        &mut self,
        caller: &Caller,
        request: &Request,
    ) -> Result<(Reply, Option<Output>), Error> {
        let ticket = self.begin(caller, request)?;
        loop {
            if let Some(answer) = self.exchange.answers.remove(&ticket) {
                return Ok(answer);
            }
            match (self.exchange.jobs.is_empty(), self.tick_in()) {
                (true, None) => return Err(Error::Trap("it left a call unanswered".into())),
                (_, due) => self.pause(due.unwrap_or(JOB_POLL))?,
            }
            self.poll()?;
        }
    }
}
