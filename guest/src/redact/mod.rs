//! Cleaning text that others will read (O4). Every pass here takes linear time.

mod controls;
mod credentials;
mod private;
mod tokens;

pub use controls::plain;
pub use credentials::{WITHHELD, withhold_credentials};
pub(crate) use private::{looks_like_any_path, looks_private};
