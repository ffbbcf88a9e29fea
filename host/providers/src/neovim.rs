//! Neovim's terminals. Its API shows neither styles nor the cursor, so `run` keeps an embedded
//! terminal underneath, and Neovim says only where that is.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use peerage_host::{Binding, Declaration, Outcome, Process, ReadOrder, WriteOrder};
use rmpv::Value;
use serde::{Deserialize, Serialize};

use crate::launch::Site;
use crate::pty::Pty;
use crate::socket::Connection;
use crate::{Provider, location, process};

const NAME: &str = "neovim";

const FIND_BUFFER: &str = "
for _, channel in ipairs(vim.api.nvim_list_chans()) do
  if channel.pty == ... then return { vim.fn.getpid(), channel.buffer } end
end";

pub(crate) struct Neovim;

/// The embedded terminal's place, and the editor that shows it.
#[derive(Serialize, Deserialize)]
struct Place {
    socket: PathBuf,
    editor: Process,
}

/// The site of an embedded terminal, if the `terminal` around it is a buffer of an editor above us.
fn enclosing(terminal: &Path, socket: &Path) -> Option<Site> {
    let (pid, buffer) = find_buffer(std::env::var_os("NVIM")?.as_ref(), terminal.to_str()?).ok()?;
    let editor = process::identify(pid).filter(|_| process::runs_under(std::process::id(), pid))?;
    let location = location::encode(&Place { socket: socket.to_owned(), editor }).ok()?;
    Some(Site { provider: NAME, location, session_ref: format!("{NAME}:{pid}:{buffer}") })
}

fn find_buffer(editor: &Path, terminal: &str) -> io::Result<(u32, u64)> {
    let arguments = Value::Array(vec![FIND_BUFFER.into(), Value::Array(vec![terminal.into()])]);
    let request = Value::Array(vec![0.into(), 1.into(), "nvim_exec_lua".into(), arguments]);
    let (mut connection, mut bytes) = (Connection::open(editor)?, Vec::new());
    rmpv::encode::write_value(&mut bytes, &request)?;
    connection.write_all(&bytes)?;
    let [.., result]: [Value; 4] =
        rmpv::ext::from_value(rmpv::decode::read_value(&mut connection)?)
            .map_err(io::Error::other)?;
    rmpv::ext::from_value(result).map_err(io::Error::other)
}

/// A frozen editor shows nothing, and holds back what a person types.
fn through_editor(binding: &Binding, act: impl FnOnce() -> Outcome) -> Outcome {
    let editor = location::decode(binding).ok().and_then(|it: Place| process::status_of(it.editor));
    match editor {
        Some(editor) if editor.stopped => crate::unreachable(binding, "Neovim is suspended"),
        _ => act(),
    }
}

impl Provider for Neovim {
    fn declaration(&self) -> Declaration {
        Declaration {
            name: NAME.to_owned(),
            identifiers: "the editor's pid and the terminal's buffer; they survive hiding the \
                buffer or moving its window, and a restarted editor uses the buffer numbers again"
                .to_owned(),
            survives: "a hidden buffer, a detached UI and a restart of the daemon; neither the \
                editor's end nor a reboot"
                .to_owned(),
            ..Pty.declaration()
        }
    }

    fn server(&self, binding: &Binding) -> String {
        Pty.server(binding)
    }

    fn look(&self, bindings: &[Binding]) -> Vec<Outcome> {
        bindings.iter().map(|it| through_editor(it, || Pty::look_at(it))).collect()
    }

    fn read(&self, order: &ReadOrder) -> Outcome {
        through_editor(&order.binding, || Pty.read(order))
    }

    fn paste(&self, order: &WriteOrder) -> Outcome {
        through_editor(&order.binding, || Pty.paste(order))
    }

    fn enter(&self, order: &WriteOrder) -> Outcome {
        through_editor(&order.binding, || Pty.enter(order))
    }

    fn detect(&self, terminal: &Path, embedded: Option<&Path>) -> Option<Site> {
        enclosing(terminal, embedded?)
    }
}
