//! `wait`, in calls that are shorter than a client's time-out.
//!
//! A wait for an agent needs a change, so one that began anew with each call would miss a change
//! between two calls. It goes on in the daemon instead, and the next call takes it up again.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use peerage_host::Problem;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep_until, timeout};

use super::Server;
use super::arguments::{self, Wait, invalid};
use super::call::Call;
use super::results::{self, only};
use crate::commands::{messages, presence};

/// How long a wait is kept for the next call.
const KEPT_FOR: Duration = Duration::from_secs(120);
/// The daemon's time-out for a wait that spans calls. The server ends it long before.
const UNTIL_DROPPED: Duration = Duration::from_secs(30 * 24 * 3600);
const CALL_AGAIN: &str = "One call can wait no longer. Call wait again with the same arguments";

/// The waits that no call is attending to.
#[derive(Clone, Default)]
pub struct Suspended(Arc<Mutex<Vec<(Watch, Instant)>>>);

struct Watch {
    target: String,
    until: Option<String>,
    call: Call<Value>,
}

impl Suspended {
    /// After a new message, an earlier change of its target is not what a wait is for.
    pub fn forget(&self, agent: &str) {
        let is_agent = |name: &str| name.trim().eq_ignore_ascii_case(agent);
        self.all().retain(|(watch, _)| !watch.target.rsplit('/').next().is_some_and(is_agent));
    }

    fn keep(&self, watch: Watch) {
        let (suspended, end) = (self.clone(), Instant::now() + KEPT_FOR);
        self.all().push((watch, end));
        tokio::spawn(async move {
            sleep_until(end).await;
            suspended.all().retain(|(_, other)| *other > end);
        });
    }

    fn take(&self, target: &str, until: &Option<String>) -> Option<Watch> {
        let mut all = self.all();
        let index = all.iter().position(|(it, _)| it.target == target && it.until == *until)?;
        Some(all.remove(index).0)
    }

    fn all(&self) -> MutexGuard<'_, Vec<(Watch, Instant)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Server {
    pub(super) async fn wait_for(&self, wait: Wait) -> Result<Value, Problem> {
        let asked =
            wait.timeout_seconds.map(Duration::try_from_secs_f64).transpose().map_err(invalid)?;
        let whole_time = asked.filter(|asked| *asked <= self.call_time);
        match (wait.message_id, wait.target) {
            (Some(id), _) => self.wait_for_message(id, whole_time).await,
            (None, Some(target)) => self.wait_for_agent(target, wait.until, whole_time).await,
            (None, None) => Err(invalid("give target or message_id")),
        }
    }

    /// `whole_time` is the time that was asked for, if one call can cover it.
    async fn wait_for_message(
        &self,
        id: String,
        whole_time: Option<Duration>,
    ) -> Result<Value, Problem> {
        let time = whole_time.unwrap_or(self.call_time);
        let settled =
            self.in_thread(move |client| Ok(messages::settle(client, id, time, false)?.document));
        let mut receipt = results::receipt(&settled.await?);
        if whole_time.is_none() && receipt["outcome"] == "timed_out" {
            receipt["advice"] =
                format!("{CALL_AGAIN}. The message is unaffected; do not resend it.").into();
        }
        Ok(receipt)
    }

    async fn wait_for_agent(
        &self,
        target: String,
        until: Option<String>,
        whole_time: Option<Duration>,
    ) -> Result<Value, Problem> {
        let mut watch = match (self.suspended.take(&target, &until), whole_time) {
            (Some(watch), _) => watch,
            (None, Some(time)) => return self.watch(target, until, time).call.answer().await,
            (None, None) => self.watch(target, until, UNTIL_DROPPED),
        };
        let ended_meanwhile = watch.call.has_ended();
        let ended = timeout(whole_time.unwrap_or(self.call_time), watch.call.answer()).await;
        let mut waited = match (ended, whole_time) {
            (Ok(waited), _) if !ended_meanwhile => return waited,
            (Ok(waited), _) => waited?,
            (Err(_), Some(_)) => json!({"outcome": "timed_out", "reason": "The time ran out."}),
            (Err(_), None) => {
                json!({"outcome": "timed_out", "reason": format!("{CALL_AGAIN}; a change in between still counts.")})
            }
        };
        let target = watch.target.clone();
        let now = self
            .in_thread(move |client| Ok(presence::observe(client, target, None, None)?.document))
            .await?;
        for key in ["agent_id", "liveness"] {
            waited[key] = now[key].clone();
        }
        if whole_time.is_none() && waited["outcome"] == "timed_out" {
            self.suspended.keep(watch);
        }
        Ok(shown(&waited))
    }

    fn watch(&self, target: String, until: Option<String>, time: Duration) -> Watch {
        let (agent, state) = (target.clone(), until.clone());
        let call = Call::start(&self.client(), move |client| {
            let states = arguments::word(state.as_deref())?;
            Ok(shown(&presence::wait(client, agent, states.as_slice(), time)?.document))
        });
        Watch { target, until, call }
    }
}

fn shown(waited: &Value) -> Value {
    only(waited, &["outcome", "agent_id", "liveness", "reason"])
}
