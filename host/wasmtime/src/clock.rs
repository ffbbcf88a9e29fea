//! The system's clocks, in the form that the component takes.

use std::time::{self, Duration, SystemTime};

use crate::Instant;

/// Monotonic time since the clock was made, and the wall clock.
#[derive(Debug, Clone, Copy)]
pub struct Clock {
    origin: time::Instant,
}

impl Default for Clock {
    fn default() -> Self {
        Self { origin: time::Instant::now() }
    }
}

impl Clock {
    /// Both clocks, now.
    pub fn now(&self) -> Instant {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Instant {
            monotonic_ms: self.origin.elapsed().as_millis() as u64,
            wall_ms: since_epoch.as_millis() as i64,
        }
    }

    /// How long it is until a step's `wake_at_ms`.
    pub fn until(&self, monotonic_ms: u64) -> Duration {
        Duration::from_millis(monotonic_ms).saturating_sub(self.origin.elapsed())
    }
}
