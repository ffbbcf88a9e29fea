//! Advances an engine's epoch while a call runs, and sleeps otherwise.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use wasmtime::Engine;

pub(crate) const TICK: Duration = Duration::from_millis(100);

#[derive(Default)]
struct Shared {
    calls: AtomicUsize,
    dropped: AtomicBool,
}

pub(crate) struct Watchdog {
    shared: Arc<Shared>,
    thread: Thread,
}

impl Watchdog {
    pub(crate) fn start(engine: Engine) -> std::io::Result<Self> {
        let shared = Arc::new(Shared::default());
        let state = Arc::clone(&shared);
        let ticker = thread::Builder::new().name("peerage-watchdog".into()).spawn(move || {
            while !state.dropped.load(SeqCst) {
                if state.calls.load(SeqCst) == 0 {
                    thread::park();
                }
                thread::sleep(TICK);
                engine.increment_epoch();
            }
        })?;
        Ok(Self { shared, thread: ticker.thread().clone() })
    }

    pub(crate) fn watch<T>(&self, call: impl FnOnce() -> T) -> T {
        self.shared.calls.fetch_add(1, SeqCst);
        self.thread.unpark();
        let result = call();
        self.shared.calls.fetch_sub(1, SeqCst);
        result
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.shared.dropped.store(true, SeqCst);
        self.thread.unpark();
    }
}
