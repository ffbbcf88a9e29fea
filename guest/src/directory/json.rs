//! Writes a packet's JSON straight into one string. Keys are literals, so only values are escaped.

use std::fmt::Write;

use crate::calendar;

pub struct Json(String);

impl Json {
    /// Starts an object that is expected to take about `capacity` bytes.
    pub fn new(capacity: usize) -> Self {
        let mut text = String::with_capacity(capacity);
        text.push('{');
        Self(text)
    }

    pub fn finish(mut self) -> String {
        self.0.push('}');
        self.0
    }

    /// Adds members or entries that are JSON already.
    pub fn literal(&mut self, json: &'static str) {
        self.key("");
        self.0.push_str(json);
    }

    /// Starts a member; with an empty key, an entry of a list.
    fn key(&mut self, key: &'static str) {
        if !matches!(self.0.as_bytes().last(), Some(b'{' | b'[')) {
            self.0.push(',');
        }
        if !key.is_empty() {
            self.0.push('"');
            self.0.push_str(key);
            self.0.push_str("\":");
        }
    }

    pub fn text(&mut self, key: &'static str, value: &str) {
        self.key(key);
        if value.bytes().all(|byte| byte >= b' ' && byte != b'"' && byte != b'\\') {
            self.0.push('"');
            self.0.push_str(value);
            self.0.push('"');
        } else {
            self.0.push_str(&serde_json::to_string(value).unwrap_or_default());
        }
    }

    /// Leaves the member out when there is no value.
    pub fn optional(&mut self, key: &'static str, value: Option<&str>) {
        if let Some(value) = value {
            self.text(key, value);
        }
    }

    pub fn nullable(&mut self, key: &'static str, value: Option<&str>) {
        match value {
            Some(value) => self.text(key, value),
            None => {
                self.key(key);
                self.0.push_str("null");
            }
        }
    }

    pub fn flag(&mut self, key: &'static str, value: bool) {
        self.key(key);
        self.0.push_str(if value { "true" } else { "false" });
    }

    pub fn count(&mut self, key: &'static str, value: usize) {
        self.integer(key, value as i64);
    }

    pub fn integer(&mut self, key: &'static str, value: i64) {
        self.key(key);
        let _infallible = write!(self.0, "{value}");
    }

    /// In UTC and whole seconds; null if it is beyond the calendar.
    pub fn time(&mut self, key: &'static str, ms: i64) {
        let time = calendar::spell(ms.div_euclid(1000));
        self.nullable(key, time.as_deref());
    }

    pub fn object(&mut self, key: &'static str, members: impl FnOnce(&mut Self)) {
        self.key(key);
        self.0.push('{');
        members(self);
        self.0.push('}');
    }

    pub fn list<T>(
        &mut self,
        key: &'static str,
        entries: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.key(key);
        self.0.push('[');
        entries.into_iter().for_each(|entry| write(self, entry));
        self.0.push(']');
    }

    pub fn texts(&mut self, key: &'static str, values: &[&str]) {
        self.list(key, values, |json, value| json.text("", value));
    }
}
