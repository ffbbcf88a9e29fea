//! Herdr's socket: one request on each connection. Fields that are not named here are ignored.

use std::fmt;
use std::io;
use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::socket::Connection;

#[derive(Debug)]
pub(super) enum CallError {
    /// Herdr was told nothing.
    NotSent(io::Error),
    /// Herdr said no.
    Refused { method: &'static str, code: String, message: String },
    /// It may or may not have acted.
    NoAnswer(String),
}

impl fmt::Display for CallError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotSent(error) => write!(out, "Herdr's socket: {error}"),
            Self::Refused { method, code, message } => {
                let message: String = message.chars().take(120).collect();
                write!(out, "Herdr refused {method} with {code}: {message}")
            }
            Self::NoAnswer(cause) => write!(out, "Herdr: {cause}"),
        }
    }
}

#[derive(Debug, Clone, Deserialize)]
pub(super) struct Pane {
    pub pane_id: String,
    pub terminal_id: String,
    pub workspace_id: Option<String>,
    /// The kind of agent that Herdr detects. Without one, the status is a leftover.
    pub agent: Option<String>,
    #[serde(default)]
    pub agent_status: String,
    pub terminal_title: Option<String>,
    pub scroll: Option<Scroll>,
}

#[derive(Debug, Clone, Copy, Deserialize)]
pub(super) struct Scroll {
    pub offset_from_bottom: u32,
    pub max_offset_from_bottom: u32,
    pub viewport_rows: u16,
}

#[derive(Debug, Deserialize)]
pub(super) struct Agent {
    pub terminal_id: String,
    pub name: Option<String>,
    pub state_change_seq: Option<u64>,
}

#[derive(Debug, Deserialize)]
pub(super) struct Read {
    pub text: String,
    #[serde(default)]
    pub truncated: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Api<'a>(pub &'a Path);

impl Api<'_> {
    /// Gives the result's member `key`.
    fn call<T: DeserializeOwned>(
        self,
        method: &'static str,
        params: Value,
        key: &str,
    ) -> Result<T, CallError> {
        let mut connection = Connection::open(self.0).map_err(CallError::NotSent)?;
        let mut reply: Value = connection
            .send(&json!({"id": "peerage", "method": method, "params": params}))
            .and_then(|()| connection.receive())
            .map_err(|error| CallError::NoAnswer(error.to_string()))?;
        if let Some(error) = reply.get("error").filter(|error| !error.is_null()) {
            let [code, message] =
                ["code", "message"].map(|key| error[key].as_str().unwrap_or_default().into());
            return Err(CallError::Refused { method, code, message });
        }
        let member = reply.pointer_mut(&format!("/result/{key}")).map(Value::take);
        serde_json::from_value(member.unwrap_or_default()).map_err(|error| {
            CallError::NoAnswer(format!("its answer to {method} is not understood: {error}"))
        })
    }

    pub fn panes(self) -> Result<Vec<Pane>, CallError> {
        self.call("pane.list", json!({}), "panes")
    }

    pub fn agents(self) -> Result<Vec<Agent>, CallError> {
        self.call("agent.list", json!({}), "agents")
    }

    /// The pane's first process.
    pub fn shell_pid(self, pane: &Pane) -> Result<u32, CallError> {
        self.call("pane.process_info", json!({"pane_id": pane.pane_id}), "process_info/shell_pid")
    }

    /// Always styled: asked for plain text, Herdr may scroll the agent to get it.
    pub fn read(self, pane: &Pane, source: &str, lines: u32) -> Result<Read, CallError> {
        let params =
            json!({"pane_id": pane.pane_id, "source": source, "format": "ansi", "lines": lines});
        self.call("pane.read", params, "read")
    }

    /// In brackets if the program asked for them. Never `agent.prompt`, which presses Enter later
    /// with no second look.
    pub fn paste(self, pane: &Pane, text: &str) -> Result<String, CallError> {
        self.call("pane.send_input", json!({"pane_id": pane.pane_id, "text": text}), "type")
    }

    /// Writes these bytes, never in brackets.
    pub fn send_text(self, pane: &Pane, text: &str) -> Result<String, CallError> {
        self.call("pane.send_text", json!({"pane_id": pane.pane_id, "text": text}), "type")
    }

    /// A tab in the workspace of `near`. Only a layout takes a command: a split would need it typed.
    pub fn open_tab(
        self,
        near: &Pane,
        label: &str,
        command: &[String],
    ) -> Result<String, CallError> {
        let root = json!({"type": "pane", "label": label, "command": command});
        let params = json!({"workspace_id": near.workspace_id, "tab_label": label, "root": root});
        self.call("layout.apply", params, "type")
    }

    pub fn focus(self, pane: &Pane) -> Result<String, CallError> {
        self.call("pane.focus", json!({"pane_id": pane.pane_id}), "type")
    }

    /// Where Herdr knows the agent, it checks once more that the agent has the keyboard.
    pub fn enter(self, pane: &Pane) -> Result<String, CallError> {
        let (method, key) = match pane.agent {
            Some(_) => ("agent.send_keys", "target"),
            None => ("pane.send_keys", "pane_id"),
        };
        self.call(method, json!({key: pane.pane_id, "keys": ["enter"]}), "type")
    }
}
