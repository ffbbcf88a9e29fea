//! The binary, with a scratch home. What needs tmux or real agents is in the top folder's tests.
#![cfg(test)]

mod launch;
mod layouts;
mod messages;
mod registries;
mod setup;
mod setup_undone;
mod surface;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

struct Scratch(TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With the goal `shop` of `api` and `docs`.
    fn shop() -> Self {
        let scratch = Self::new();
        scratch.ok("init --goal-id shop api docs");
        scratch
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The words are split at spaces, and a `+` is a space within one.
    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_peerage"));
        command
            .args(words.split(' ').map(|word| word.replace('+', " ")))
            .current_dir(self.0.path());
        command.env_clear().env("HOME", self.0.path()).env("PEERAGE_HOME", self.path("state"));
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        command.env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command
    }

    fn run(&self, words: &str, input: &[u8]) -> Output {
        let mut command = self.command(words);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let _ = child.stdin.take().unwrap().write_all(input);
        child.wait_with_output().unwrap()
    }

    fn text(&self, words: &str) -> String {
        let Output { stdout, stderr, .. } = self.run(words, b"");
        String::from_utf8([stdout, stderr].concat()).unwrap()
    }

    fn json(&self, words: &str, input: &[u8], status: i32) -> Value {
        let output = self.run(&format!("--format json {words}"), input);
        assert_eq!(
            output.status.code(),
            Some(status),
            "{words}: {}",
            String::from_utf8_lossy(&output.stdout)
        );
        serde_json::from_slice(&output.stdout).unwrap()
    }

    fn ok(&self, words: &str) -> Value {
        self.json(words, b"", 0)
    }

    /// The code and the reason.
    fn refusal(&self, words: &str) -> String {
        let refusal = self.json(words, b"", 1);
        format!(
            "{}: {}",
            refusal["error_code"].as_str().unwrap(),
            refusal["reason"].as_str().unwrap()
        )
    }

    fn agents(&self, words: &str) -> Vec<String> {
        let packet = self.ok(words);
        packet["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row["agent_id"].as_str().unwrap().into())
            .collect()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.run("daemon stop", b"");
    }
}

#[track_caller]
fn has(text: impl AsRef<str>, part: &str) {
    assert!(text.as_ref().contains(part), "{part:?} is not in {:?}", text.as_ref());
}
