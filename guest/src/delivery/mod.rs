//! Takes a message from the store to its agent, at most once (S2, S3, S7, S8).
//!
//! [`phase`] is the life of a message, and the only way to change it. [`attempt`] chooses each step
//! from a look, by the gate in [`hold`] and the [`evidence`] so far. Those are pure, and a
//! [`courier`] performs what they choose.

mod attempt;
mod courier;
mod custody;
mod evidence;
mod expiry;
mod hold;
mod message;
mod phase;

pub use self::courier::{Couriers, hold_of};
pub use self::custody::{Inbound, Outbound, Recall};
pub use self::hold::{Conditions, Hold, Input, standing_hold};
pub use self::message::{Message, News};
pub use self::phase::{DECLINED, Doubt, Event, Phase, Proof};
