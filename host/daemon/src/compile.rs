//! Saying so when the component takes long to compile.

use std::io::{self, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use peerage_host::{Component, Problem, WASM};

pub const NOTICE_AFTER: Duration = Duration::from_secs(2);

pub fn show_notice() {
    let notice = "peerage is compiling its component, which it does once after an install";
    let _ = writeln!(io::stderr(), "{notice}");
}

/// The bundled component, for a command that runs it for a moment in its own process.
pub fn bundled() -> Result<Component, Problem> {
    let (_compiling, compiled) = mpsc::channel::<()>();
    let before_compiling = |_: Option<Problem>| {
        thread::spawn(move || {
            if compiled.recv_timeout(NOTICE_AFTER) == Err(RecvTimeoutError::Timeout) {
                show_notice();
            }
        });
    };
    Ok(Component::load_briefly(WASM, Component::default_cache().as_deref(), before_compiling)?)
}
