//! The profiles, on the screens that they read.
#![cfg(test)]

mod captured;
mod commands;
mod cost;
mod recorded;
mod settings;
mod support;
mod unicode;
