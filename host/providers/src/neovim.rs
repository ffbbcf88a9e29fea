//! Neovim's terminals. Its API shows neither styles nor the cursor, so `run` keeps an embedded
//! terminal underneath, and Neovim says only where that is.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use peerage_host::{Binding, Declaration, Outcome, ReadOrder, WriteOrder};
use rmpv::Value;
use serde::de::DeserializeOwned;

use crate::hosted::{self, unless_frozen};
use crate::launch::Site;
use crate::panes::{NewPane, Occupant};
use crate::pty::Pty;
use crate::socket::Connection;
use crate::{Provider, process};

const NAME: &str = "neovim";
const TITLE: &str = "Neovim";

const FIND_BUFFER: &str = "
for _, channel in ipairs(vim.api.nvim_list_chans()) do
  if channel.pty == ... then return { vim.fn.getpid(), channel.buffer } end
end";

/// With no room for a split, it opens a tab. A terminal that ends well goes, as a pane does.
const OPEN: &str = "
local title, command = ...
local here, buffer = vim.api.nvim_get_current_win(), vim.api.nvim_create_buf(true, false)
local side = vim.fn.winwidth(0) > 140 and 'right' or vim.fn.winheight(0) > 36 and 'below'
local is_split, window = false, nil
if side then
  is_split, window = pcall(vim.api.nvim_open_win, buffer, false, { split = side, win = here })
end
if not is_split then
  vim.cmd('$tab sbuffer ' .. buffer)
  window = vim.api.nvim_get_current_win()
  vim.api.nvim_set_current_win(here)
end
vim.api.nvim_win_call(window, function()
  vim.fn.jobstart(command, { term = true, on_exit = function(_, status)
    if status == 0 then pcall(vim.api.nvim_buf_delete, buffer, { force = true }) end
  end })
end)
pcall(vim.api.nvim_buf_set_name, buffer, ('term://peerage//%d:%s'):format(buffer, title))
return true";

const FOCUS: &str = "
local pids = ...
for _, channel in ipairs(vim.api.nvim_list_chans()) do
  local is_job, pid = pcall(vim.fn.jobpid, channel.id)
  if channel.buffer and is_job and vim.list_contains(pids, pid) then
    local window = vim.fn.win_findbuf(channel.buffer)[1]
    if window then vim.fn.win_gotoid(window) else vim.cmd.sbuffer(channel.buffer) end
    vim.cmd.startinsert()
    return true
  end
end
return false";

pub(crate) struct Neovim;

/// The pid and the socket of the editor that a process runs under.
fn editor_above(pid: u32) -> Option<(u32, PathBuf)> {
    let socket = PathBuf::from(process::inherited(pid, "NVIM")?);
    let editor = process::listener(&socket)?;
    process::first_under(editor, pid).map(|_| (editor, socket))
}

/// The site of an embedded terminal, if the `terminal` around it is a buffer of an editor above us.
fn enclosing(terminal: &Path, socket: &Path) -> Option<Site> {
    let (editor, terminal) = (std::env::var_os("NVIM")?, terminal.to_str()?);
    let (pid, buffer) = lua(editor.as_ref(), FIND_BUFFER, vec![terminal.into()]).ok()?;
    hosted::site(NAME, pid, buffer, socket).filter(|_| process::runs_under(std::process::id(), pid))
}

/// Runs a chunk. Its arguments travel beside it, and are never read as code.
fn lua<T: DeserializeOwned>(editor: &Path, chunk: &str, arguments: Vec<Value>) -> io::Result<T> {
    let arguments = Value::Array(vec![chunk.into(), Value::Array(arguments)]);
    let request = Value::Array(vec![0.into(), 1.into(), "nvim_exec_lua".into(), arguments]);
    let (mut connection, mut bytes) = (Connection::open(editor)?, Vec::new());
    rmpv::encode::write_value(&mut bytes, &request)?;
    connection.write_all(&bytes)?;
    let [.., error, result]: [Value; 4] =
        rmpv::ext::from_value(rmpv::decode::read_value(&mut connection)?)
            .map_err(io::Error::other)?;
    if let Some(message) = error[1].as_str() {
        return Err(io::Error::other(message.lines().next().unwrap_or_default().to_owned()));
    }
    rmpv::ext::from_value(result).map_err(io::Error::other)
}

/// Runs a chunk that says whether it has found its terminal. Gives the editor's pid.
fn order(inside: u32, chunk: &str, arguments: Vec<Value>) -> Result<u32, String> {
    let (editor, socket) = editor_above(inside).ok_or("its Neovim does not answer")?;
    match lua(&socket, chunk, arguments) {
        Ok(true) => Ok(editor),
        Ok(false) => Err("Neovim does not show its terminal".to_owned()),
        Err(error) if error.kind() == io::ErrorKind::TimedOut => {
            Err("Neovim is waiting for a key or a command; let it go on, and try again".to_owned())
        }
        Err(error) => Err(format!("Neovim failed: {error}")),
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
        bindings.iter().map(|it| unless_frozen(TITLE, it, || Pty::look_at(it))).collect()
    }

    fn read(&self, order: &ReadOrder) -> Outcome {
        unless_frozen(TITLE, &order.binding, || Pty.read(order))
    }

    fn paste(&self, order: &WriteOrder) -> Outcome {
        unless_frozen(TITLE, &order.binding, || Pty.paste(order))
    }

    fn enter(&self, order: &WriteOrder) -> Outcome {
        unless_frozen(TITLE, &order.binding, || Pty.enter(order))
    }

    fn detect(&self, terminal: &Path, embedded: Option<&Path>) -> Option<Site> {
        enclosing(terminal, embedded?)
    }

    fn variables(&self) -> &'static [&'static str] {
        &["NVIM"]
    }

    fn ancestor_of(&self, pid: u32) -> Option<u32> {
        editor_above(pid).map(|(editor, _)| editor)
    }

    fn open(&self, pane: &NewPane) -> Result<(), String> {
        let command = pane.command.iter().map(String::as_str).collect();
        order(std::process::id(), OPEN, vec![pane.title.as_str().into(), command]).map(drop)
    }

    fn focus(&self, occupant: &Occupant) -> Result<Option<u32>, String> {
        let pids = process::ancestry(occupant.pid).into_iter().collect();
        order(occupant.pid, FOCUS, vec![pids]).map(Some)
    }
}
