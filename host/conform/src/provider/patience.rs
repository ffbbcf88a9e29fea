//! How long to wait for something that no event announces.

use std::thread;
use std::time::{Duration, Instant};

const LEAST_TIME: Duration = Duration::from_secs(3);
/// On a loaded machine time passes with nobody running, so the tries count too.
const LEAST_TRIES: u32 = 50;
const PAUSE: Duration = Duration::from_millis(20);

/// The longest wait, which is also that for something that is all but certain to come.
pub const LONGEST: Duration = Duration::from_secs(20);

pub struct Patience {
    began: Instant,
    least_time: Duration,
    tries: u32,
}

impl Patience {
    pub fn usual() -> Self {
        Self { began: Instant::now(), least_time: LEAST_TIME, tries: 0 }
    }

    pub fn longest() -> Self {
        Self { least_time: LONGEST, ..Self::usual() }
    }

    /// Whether to try again. If so, it has paused first: briefly after the first tries.
    pub fn lasts(&mut self) -> bool {
        self.tries += 1;
        let waited = self.began.elapsed();
        let lasts = waited < self.least_time || (self.tries < LEAST_TRIES && waited < LONGEST);
        if lasts {
            thread::sleep(PAUSE.min(Duration::from_millis(self.tries.into())));
        }
        lasts
    }
}
