//! Ending a call from another thread, by closing its connection.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use peerage_host::Problem;

#[derive(Debug, Clone, Default)]
pub struct Abort(Arc<Mutex<State>>);

#[derive(Debug, Default)]
struct State {
    is_aborted: bool,
    stream: Option<UnixStream>,
}

/// Lets go of the connection when its call is over.
pub(super) struct Armed<'a>(&'a Abort);

impl Abort {
    /// The call under way and all later ones fail as `cancelled`.
    pub fn abort(&self) {
        let mut state = self.state();
        state.is_aborted = true;
        if let Some(stream) = state.stream.take() {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    pub(super) fn arm(&self, stream: &UnixStream) -> Result<Armed<'_>, Problem> {
        self.state().stream = stream.try_clone().ok();
        let armed = Armed(self);
        self.check().map(|()| armed)
    }

    pub(super) fn check(&self) -> Result<(), Problem> {
        match self.state().is_aborted {
            true => Err(Problem::new("cancelled", "the call was cancelled")),
            false => Ok(()),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Armed<'_> {
    fn drop(&mut self) {
        self.0.state().stream = None;
    }
}
