//! A call to the daemon on a thread of its own, which ends when nobody wants its answer any more.

use std::thread;

use peerage_host::Problem;
use tokio::sync::oneshot;

use crate::client::{Abort, Client};

pub struct Call<T> {
    answer: oneshot::Receiver<Result<T, Problem>>,
    abort: Abort,
}

impl<T: Send + 'static> Call<T> {
    pub fn start(
        client: &Client,
        work: impl FnOnce(&Client) -> Result<T, Problem> + Send + 'static,
    ) -> Self {
        let ((client, abort), (sender, answer)) = (client.abortable(), oneshot::channel());
        // A thread that cannot start drops the sender, which `answer` reports.
        let _ = thread::Builder::new().spawn(move || drop(sender.send(work(&client))));
        Self { answer, abort }
    }

    pub fn has_ended(&self) -> bool {
        !self.answer.is_empty()
    }

    /// If this future is dropped, the answer stays to be taken.
    pub async fn answer(&mut self) -> Result<T, Problem> {
        let reason = "the server has no thread for this call; let other calls end, and try again";
        (&mut self.answer).await.map_err(|_| Problem::new("mcp_failed", reason))?
    }
}

impl<T> Drop for Call<T> {
    fn drop(&mut self) {
        self.abort.abort();
    }
}
