#![doc = include_str!("../README.md")]

pub mod build_id;
pub mod client;
pub mod compile;
pub mod files;
pub mod gateway;
pub mod goals;
pub mod home;
pub mod keymap;
pub mod notify;
pub mod project;
pub mod server;
pub mod settings;
pub mod wire;

use std::env;
use std::path::PathBuf;

pub fn on_path(program: &str) -> Option<PathBuf> {
    peerage_providers::launch::find_program(program.as_ref(), env::var_os("PATH").as_deref())
}
