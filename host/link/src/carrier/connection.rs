//! Connecting until it works, and following the connection from then on.

use std::sync::Arc;

use async_nats::{Client, ConnectOptions, Event};
use peerage_host::Problem;
use tokio::sync::watch;
use tokio::time::sleep;

use super::{Condition, Node};
use crate::server::{Server, reconnect_pause};

/// Says how the connection is: to the log, and to whoever watches the condition.
#[derive(Clone)]
pub struct Monitor {
    pub node: Arc<dyn Node>,
    pub condition: watch::Sender<Condition>,
    /// Changes whenever frames may have been missed: with each connection, and when some were dropped.
    pub gaps: watch::Sender<()>,
}

impl Monitor {
    pub async fn connect(&self, server: &Server) -> Client {
        let mut attempt = 1;
        loop {
            let (monitor, name) = (self.clone(), server.name());
            let options = ConnectOptions::new().event_callback(move |event| {
                monitor.follow(&name, event);
                async {}
            });
            match server.connect(options).await {
                Ok(client) => return client,
                Err(problem) => self.note_trouble(problem),
            }
            attempt += 1;
            sleep(reconnect_pause(attempt)).await;
        }
    }

    pub fn is_connected(&self) -> bool {
        self.condition.borrow().is_connected
    }

    pub async fn connected(&self) {
        let _ = self.condition.subscribe().wait_for(|it| it.is_connected).await;
    }

    fn follow(&self, server: &str, event: Event) {
        let lost = |cause: &dyn std::fmt::Display| {
            let reason = format!(
                "no connection to the NATS server {server}: {cause}; messages wait here, and go \
                 once it is back"
            );
            self.note_trouble(Problem::new("server_unreachable", reason));
        };
        match event {
            Event::Connected => {
                self.node.log(&format!("connected to {server}"));
                self.gaps.send_replace(());
                self.condition.send_modify(|it| (it.is_connected, it.trouble) = (true, None));
            }
            Event::Disconnected => lost(&"it was lost"),
            Event::ClientError(error) if !self.is_connected() => lost(&error),
            Event::ServerError(error) => self.node.log(&format!("the NATS server says: {error}")),
            Event::SlowConsumer(_) => self.gaps.send_replace(()),
            _ => {}
        }
    }

    fn note_trouble(&self, problem: Problem) {
        if self.condition.borrow().trouble.as_ref() != Some(&problem) {
            self.node.log(&problem.reason);
        }
        self.condition.send_modify(|it| (it.is_connected, it.trouble) = (false, Some(problem)));
    }
}
