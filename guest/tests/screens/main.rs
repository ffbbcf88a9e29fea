//! Profiles, the screens that they read, and the envelope that is written for them.

mod captured;
mod support;
