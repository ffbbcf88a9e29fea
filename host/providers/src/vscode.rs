//! Asks VS Code's windows to show a terminal. In each, peerage's extension listens on a socket.

use std::path::Path;
use std::{fs, io};

use serde::Deserialize;
use serde_json::json;

use crate::process;
use crate::socket::Connection;

#[derive(Deserialize)]
struct Answer {
    found: bool,
}

/// Whether a window has the terminal that this process runs under, and now shows it.
pub(crate) fn show(socket_folder: &Path, pid: u32) -> bool {
    let request = json!({"version": 1, "focus": {"pids": process::ancestry(pid)}});
    let ask = |socket: &Path| {
        let mut connection = Connection::open(socket)?;
        connection.send(&request)?;
        connection.receive::<Answer>()
    };
    let entries = fs::read_dir(socket_folder).into_iter().flatten().flatten();
    let is_window = |name: &str| name.starts_with("vscode-") && name.ends_with(".sock");
    let mut windows = entries.filter(|it| it.file_name().to_str().is_some_and(is_window));
    windows.any(|window| match ask(&window.path()) {
        Ok(answer) => answer.found,
        Err(error) => {
            // A window that crashed has left its socket behind.
            if error.kind() == io::ErrorKind::ConnectionRefused {
                let _ = fs::remove_file(window.path());
            }
            false
        }
    })
}
