//! The limits that the operator can change.

use crate::wit::{Limit, Problem};

const YEARS_100: u64 = 100 * 365 * 86_400;

macro_rules! limits {
    ($($name:ident = $default:expr, $range:expr;)*) => {
        #[derive(Debug, Clone, Copy)]
        pub struct Limits {
            $(pub $name: u64,)*
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl Limits {
            pub fn list(&self) -> Vec<Limit> {
                vec![$(Limit { name: stringify!($name).into(), value: self.$name },)*]
            }

            fn slot(&mut self, name: &str) -> Option<(&mut u64, std::ops::RangeInclusive<u64>)> {
                match name {
                    $(stringify!($name) => Some((&mut self.$name, $range)),)*
                    _ => None,
                }
            }
        }
    };
}

limits! {
    max_message_chars = 16_384, 1..=262_144;
    max_pending_per_target = 20, 1..=10_000;
    rate_burst = 3, 1..=1_000_000;
    rate_refill_ms = 1_000, 0..=86_400_000;
    max_chain_depth = 16, 1..=1_000_000;
    chain_idle_seconds = 600, 1..=YEARS_100;
    activity_window_seconds = 10, 1..=3_600;
    repeat_window_seconds = 30, 0..=YEARS_100;
    unconfirmed_repeat_window_seconds = 600, 0..=YEARS_100;
    expiry_seconds = 86_400, 1..=YEARS_100;
    retention_seconds = 30 * 86_400, 1..=YEARS_100;
    notice_seconds = 60, 1..=YEARS_100;
    transcript_seconds = 7 * 86_400, 0..=YEARS_100;
}

impl Limits {
    /// The defaults, with these in their place.
    pub fn with(changes: &[Limit]) -> Result<Self, Problem> {
        let mut limits = Self::default();
        for Limit { name, value } in changes {
            let invalid = |reason| Problem::new("invalid_argument", reason).with("name", name);
            let Some((slot, range)) = limits.slot(name) else {
                let names: Vec<_> = limits.list().into_iter().map(|limit| limit.name).collect();
                let names = names.join(", ");
                return Err(invalid(format!("there is no limit {name:?}; use one of {names}")));
            };
            if !range.contains(value) {
                let (least, most) = range.into_inner();
                return Err(invalid(format!("{name} is {value}; set it from {least} to {most}")));
            }
            *slot = *value;
        }
        Ok(limits)
    }
}
