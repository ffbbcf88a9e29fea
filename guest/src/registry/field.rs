//! JSON values that stay slices of the snapshot until they are needed.
//!
//! Most of a LoopX status is never decoded, and a slice remembers its place for error messages.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// The text of one valid JSON value; empty when the field is absent.
#[derive(Clone, Copy, Default)]
pub(super) struct Field<'a>(pub &'a str);

impl<'a> Field<'a> {
    pub fn is_absent(self) -> bool {
        self.0.is_empty()
    }

    pub fn is_null(self) -> bool {
        matches!(self.0, "" | "null")
    }

    /// Not absent, null, false, zero or empty.
    pub fn is_set(self) -> bool {
        match self.0.as_bytes() {
            [] | b"null" | b"false" | b"\"\"" => false,
            [b'[' | b'{', inner @ .., _] => !inner.trim_ascii().is_empty(),
            [b'-' | b'0', ..] => !self.0.trim_matches(['-', '0', '.']).is_empty(),
            _ => true,
        }
    }

    pub fn or(self, other: Self) -> Self {
        if self.is_set() { self } else { other }
    }

    pub fn boolean(self) -> Option<bool> {
        self.0.parse().ok()
    }

    pub fn integer(self) -> Option<i64> {
        self.0.parse().ok()
    }

    pub fn text(self) -> Option<Cow<'a, str>> {
        let [b'"', .., b'"'] = self.0.as_bytes() else { return None };
        let inner = self.0.get(1..self.0.len() - 1)?;
        if inner.bytes().any(|byte| byte == b'\\') {
            serde_json::from_str(self.0).ok().map(Cow::Owned)
        } else {
            Some(Cow::Borrowed(inner))
        }
    }

    /// The text without surrounding white space; empty if the value is not text.
    pub fn trimmed(self) -> Cow<'a, str> {
        match self.text() {
            Some(text) if has_no_margins(text.as_bytes()) => text,
            Some(Cow::Borrowed(text)) => text.trim().into(),
            Some(Cow::Owned(text)) => text.trim().to_owned().into(),
            None => "".into(),
        }
    }

    pub fn list(self) -> Option<Vec<Self>> {
        self.0.starts_with('[').then(|| serde_json::from_str(self.0).ok())?
    }

    pub fn object(self) -> Option<Object<'a>> {
        self.0.starts_with('{').then(|| serde_json::from_str(self.0).ok())?
    }

    /// The entries of a list; none if the value is something else.
    pub fn entries(self) -> Vec<Self> {
        self.list().unwrap_or_default()
    }

    /// The named members of an object; all absent if the value is something else.
    pub fn pick<const N: usize>(self, names: [&str; N]) -> [Self; N] {
        let mut parser = serde_json::Deserializer::from_str(self.0);
        let picked = self.0.starts_with('{').then(|| parser.deserialize_map(Picker(names)).ok());
        picked.flatten().unwrap_or([Self::default(); N])
    }
}

/// Far quicker than trimming, and true of nearly every value.
fn has_no_margins(text: &[u8]) -> bool {
    matches!(text, [b'!'..=b'~', .., b'!'..=b'~'])
}

impl<'de: 'a, 'a> Deserialize<'de> for Field<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&RawValue>::deserialize(deserializer).map(|raw| Self(raw.get()))
    }
}

/// Takes the first member of each of these names from an object.
struct Picker<'n, const N: usize>([&'n str; N]);

impl<'de, const N: usize> Visitor<'de> for Picker<'_, N> {
    type Value = [Field<'de>; N];

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut picked = [Field::default(); N];
        while let Some((key, value)) = map.next_entry::<Field, _>()? {
            let index = self.0.iter().position(|name| key.0.get(1..key.0.len() - 1) == Some(name));
            if let Some(index) = index.filter(|&index| picked[index].is_absent()) {
                picked[index] = value;
            }
        }
        Ok(picked)
    }
}

/// The keys and values of an object, in the order written.
#[derive(Default)]
pub(super) struct Object<'a>(pub Vec<(Field<'a>, Field<'a>)>);

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        // Far more than any object that is read has, so that a hostile one cannot fill memory.
        const MEMBERS_KEPT: usize = 1024;
        while let Some(member) = map.next_entry()? {
            if self.0.len() < MEMBERS_KEPT {
                self.0.push(member);
            }
        }
        Ok(self)
    }
}
