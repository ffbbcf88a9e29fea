//! Whatever answers the line protocol.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use peerage_host::Problem;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(120);

pub trait Host {
    /// One line of answer for each request. An error says why there are none.
    fn exchange(&mut self, requests: &[String]) -> Result<Vec<String>, String>;

    /// Whether it has the functions of 2.0.0. A host of 1.0.0 may end at the question.
    fn has_additions(&mut self) -> bool {
        self.ask("upkeep.clear-profiles", json!([])).is_ok_and(|answer| answer.get("ok").is_some())
    }

    /// The whole answer: `ok` or `problem`.
    fn ask(&mut self, method: &str, args: Value) -> Result<Value, String> {
        let answer =
            self.exchange(&[json!({"method": method, "args": args}).to_string()])?.concat();
        serde_json::from_str(&answer).map_err(|error| format!("{method} gave {answer:?}: {error}"))
    }
}

/// The value of a call that must succeed.
pub fn value<T: DeserializeOwned>(
    host: &mut dyn Host,
    method: &str,
    args: Value,
) -> Result<T, String> {
    let answer = host.ask(method, args)?;
    let value = answer.get("ok").ok_or_else(|| format!("{method} gave {answer}"))?;
    T::deserialize(value).map_err(|error| format!("{method} gave {value}: {error}"))
}

/// A host in another process.
pub struct Program {
    child: Child,
    requests: Option<Sender<String>>,
    answers: Receiver<String>,
    /// How long each answer may take.
    pub patience: Duration,
}

impl Program {
    pub fn start(command: &str) -> Result<Self, Problem> {
        let shell = Command::new("/bin/sh")
            .args(["-c", command])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn();
        let mut child =
            shell.map_err(|error| Problem::new("launch_failed", format!("{command}: {error}")))?;
        let ((requests, asked), (answered, answers)) = (mpsc::channel::<String>(), mpsc::channel());
        if let (Some(mut input), Some(output)) = (child.stdin.take(), child.stdout.take()) {
            thread::spawn(move || {
                asked.iter().try_for_each(|lines| input.write_all(lines.as_bytes()))
            });
            let mut lines = BufReader::new(output).lines().map_while(Result::ok);
            thread::spawn(move || lines.try_for_each(|line| answered.send(line)));
        }
        Ok(Self { child, requests: Some(requests), answers, patience: PATIENCE })
    }

    /// Whether it has ended, or left a request unanswered.
    pub fn is_lost(&self) -> bool {
        self.requests.is_none()
    }
}

impl Host for Program {
    fn exchange(&mut self, requests: &[String]) -> Result<Vec<String>, String> {
        let silent = || "it has ended, or gave no answer in time".to_owned();
        self.requests
            .as_ref()
            .ok_or_else(silent)?
            .send(requests.join("\n") + "\n")
            .map_err(|_| silent())?;
        let answers: Result<_, _> =
            requests.iter().map(|_| self.answers.recv_timeout(self.patience)).collect();
        // A late answer would pass for the next request's.
        answers.inspect_err(|_| self.requests = None).map_err(|_| silent())
    }
}

impl Drop for Program {
    /// The end of its input tells it to end.
    fn drop(&mut self) {
        if self.requests.take().is_some() {
            while self.answers.recv_timeout(Duration::from_secs(10)).is_ok() {}
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
