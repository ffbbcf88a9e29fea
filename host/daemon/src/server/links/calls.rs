//! Calls to the component from the threads of links, which wait their turn like any client's.

use std::sync::mpsc::{self, Sender};

use peerage_host::{Output, Problem, Reply, Request};

use crate::client::unexpected_answer;
use crate::server::engine::Event;
use crate::wire;

pub type Waiter = Sender<(Reply, Option<Output>)>;

/// A call as the operator.
pub struct LinkCall {
    pub goal: Option<String>,
    pub request: Request,
    pub waiter: Waiter,
}

#[derive(Clone)]
pub struct Calls(Sender<Event>);

impl Calls {
    pub fn new(events: Sender<Event>) -> Self {
        Self(events)
    }

    pub fn tell(&self, event: Event) {
        let _ = self.0.send(event);
    }

    pub fn call(&self, goal: Option<&str>, request: Request) -> Result<Reply, Problem> {
        self.answer_to(goal, request).map(|(reply, _)| reply)
    }

    pub fn query<T: TryFrom<Output>>(
        &self,
        goal: Option<&str>,
        request: Request,
    ) -> Result<T, Problem> {
        let (_, output) = self.answer_to(goal, request)?;
        output.and_then(|it| it.try_into().ok()).ok_or_else(unexpected_answer)
    }

    fn answer_to(
        &self,
        goal: Option<&str>,
        request: Request,
    ) -> Result<(Reply, Option<Output>), Problem> {
        let (goal, (waiter, answer)) = (goal.map(str::to_owned), mpsc::channel());
        self.tell(Event::LinkCall(Box::new(LinkCall { goal, request, waiter })));
        match answer.recv() {
            Ok((Reply::Refused(problem), _)) => Err(problem),
            Ok(answer) => Ok(answer),
            Err(_) => Err(Problem::new(wire::DAEMON_ENDING, "the daemon is ending; try again")),
        }
    }
}
