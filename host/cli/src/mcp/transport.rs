//! MCP on standard input and output. Unlike rmcp's own transport, it answers every line, and can
//! act once a result has been written.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

use rmcp::RoleServer;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, RequestId, ServerJsonRpcMessage,
};
use rmcp::transport::Transport;
use serde::Serialize;
use tokio::sync::{mpsc, watch};

use super::lines::{self, Line};

type AfterWrite = Box<dyn FnOnce() + Send>;

/// What the tools know of the connection to the client.
pub struct Connection {
    /// The requests that are neither answered nor cancelled.
    open: Mutex<HashMap<RequestId, Option<AfterWrite>>>,
    input_ended: watch::Sender<bool>,
}

impl Connection {
    /// Runs `action` once this request's result has been written, and never if it is cancelled first.
    pub fn after_result(&self, id: &RequestId, action: impl FnOnce() + Send + 'static) {
        if let Some(slot) = self.open().get_mut(id) {
            *slot = Some(Box::new(action));
        }
    }

    pub async fn input_ended(&self) {
        let _ = self.input_ended.subscribe().wait_for(|ended| *ended).await;
    }

    fn open(&self) -> MutexGuard<'_, HashMap<RequestId, Option<AfterWrite>>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes a message of the client. This is done as it is read, so that a cancellation counts at once.
    fn note(&self, message: &ClientJsonRpcMessage) {
        match message {
            JsonRpcMessage::Request(request) => drop(self.open().insert(request.id.clone(), None)),
            JsonRpcMessage::Notification(it) => {
                if let ClientNotification::CancelledNotification(cancelled) = &it.notification
                    && let Some(id) = &cancelled.params.request_id
                {
                    self.open().remove(id);
                }
            }
            _ => {}
        }
    }

    fn write(&self, message: &ServerJsonRpcMessage) -> io::Result<()> {
        let written = write_line(message);
        match message {
            JsonRpcMessage::Response(response) => {
                let action = self.open().remove(&response.id).flatten();
                if let (Some(action), Ok(())) = (action, &written) {
                    action();
                }
            }
            JsonRpcMessage::Error(error) => {
                drop(error.id.as_ref().map(|id| self.open().remove(id)))
            }
            _ => {}
        }
        written
    }
}

fn write_line(message: &impl Serialize) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all((serde_json::to_string(message)? + "\n").as_bytes())?;
    output.flush()
}

pub struct Stdio {
    pub connection: Arc<Connection>,
    messages: mpsc::Receiver<ClientJsonRpcMessage>,
}

impl Stdio {
    pub fn open() -> io::Result<Self> {
        let connection =
            Arc::new(Connection { open: Mutex::default(), input_ended: watch::Sender::new(false) });
        let (sender, messages) = mpsc::channel(16);
        let shared = Arc::clone(&connection);
        thread::Builder::new().spawn(move || {
            while let Ok(Some(line)) = lines::read(&mut io::stdin().lock()) {
                match line {
                    Line::Message(message) => {
                        shared.note(&message);
                        let _ = sender.blocking_send(*message);
                    }
                    Line::Refused(error) => drop(write_line(&error)),
                    Line::Ignored => {}
                }
            }
            shared.input_ended.send_replace(true);
        })?;
        Ok(Self { connection, messages })
    }
}

impl Transport<RoleServer> for Stdio {
    type Error = io::Error;

    fn send(
        &mut self,
        message: ServerJsonRpcMessage,
    ) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let connection = Arc::clone(&self.connection);
        async { tokio::task::spawn_blocking(move || connection.write(&message)).await? }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.messages.recv().await
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}
