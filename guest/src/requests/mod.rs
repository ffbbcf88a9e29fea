//! Messages that end exactly once, and tell their asker how (R).
//!
//! [`ending`] is the pure decision. An agent's [`follower`] makes an [`update`] of its turns and the
//! endings that they bring, with the [`notice`] that an asker is owed unless it is among the [`Waiters`].

mod ending;
mod follower;
mod notice;
mod request;
mod update;
mod waiters;

pub use self::follower::Followers;
pub use self::notice::{answer_of, explanation, stuck_at};
pub use self::request::{Ended, Request, Stuck, ending_name};
pub use self::update::bring_up_to_date;
pub use self::waiters::{BETWEEN_CALLS_MS, Waiters, check_circle};
