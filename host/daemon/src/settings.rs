//! The settings file (docs/settings.md). The component knows the limits, and judges their values.

use std::path::Path;

use peerage_host::{Limit, Problem};
use toml::{Table, Value};

use crate::files;
use crate::home::Home;

const VERSION: i64 = 1;

#[derive(Debug, Default, PartialEq)]
pub struct Settings {
    pub limits: Vec<Limit>,
    /// The shell command that `watch` runs when an agent needs the person.
    pub notify: Option<String>,
}

impl Settings {
    /// With no file, the defaults.
    fn read(path: &Path) -> Result<Self, Problem> {
        if files::is_absent(path) {
            return Ok(Self::default());
        }
        Self::from_text(path, &files::read_regular_text(path)?)
    }

    /// With a fault in the file, the last good settings, if any are known.
    pub fn in_force(home: &Home) -> Result<Self, Problem> {
        let (path, copy) = (home.settings(), home.copy_of(&home.settings()));
        Self::read(&path)
            .or_else(|fault| if copy.is_file() { Self::read(&copy) } else { Err(fault) })
    }

    pub fn from_text(path: &Path, text: &str) -> Result<Self, Problem> {
        Self::parse(text)
            .map_err(|cause| files::located(path, Problem::new("settings_invalid", cause)))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let root: Table = text.parse().map_err(|error: toml::de::Error| {
            let before = &text.as_bytes()[..error.span().map_or(0, |span| span.start)];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            format!("line {line}: {}; correct it there", error.message())
        })?;
        let root = members(root)?;
        if let Some((_, version)) = root.iter().find(|(name, _)| name == "version") {
            match whole_number(version) {
                Some(VERSION) => {}
                Some(2..) => return Err(format!("version {version} is too new; upgrade peerage")),
                _ => return Err(format!("{version} is not a version; write `version = 1`")),
            }
        }
        let mut settings = Self::default();
        for (name, value) in root {
            match (name.as_str(), value) {
                ("version", _) => {}
                ("limits", Value::Table(table)) => {
                    settings.limits =
                        members(table)?.into_iter().map(limit).collect::<Result<_, _>>()?;
                }
                ("watch", Value::Table(table)) => settings.notify = notify(table)?,
                _ => return Err(format!("`{name}` belongs under [limits] or [watch], or nowhere")),
            }
        }
        Ok(settings)
    }
}

/// A table's members under their plain names, whatever their case and however their words are joined.
fn members(table: Table) -> Result<Vec<(String, Value)>, String> {
    let mut members = Table::new();
    for (written, value) in table {
        if members.insert(written.trim().to_lowercase().replace('-', "_"), value).is_some() {
            return Err(format!("`{written}` is given twice; remove one"));
        }
    }
    Ok(members.into_iter().collect())
}

fn whole_number(value: &Value) -> Option<i64> {
    match value {
        Value::Integer(number) => Some(*number),
        Value::Float(number) => number.to_string().parse().ok(),
        Value::String(text) => text.trim().parse().ok(),
        _ => None,
    }
}

fn limit((name, value): (String, Value)) -> Result<Limit, String> {
    match whole_number(&value).and_then(|number| number.try_into().ok()) {
        Some(value) => Ok(Limit { name, value }),
        None => Err(format!("{name} is {value}; write a whole number, with no unit")),
    }
}

fn notify(table: Table) -> Result<Option<String>, String> {
    let command = |(name, value): (String, Value)| match (name.as_str(), value) {
        ("notify", Value::String(command)) => Ok(command),
        _ => Err(format!("[watch] cannot use `{name}` so; it takes `notify = \"COMMAND\"`")),
    };
    Ok(members(table)?.into_iter().map(command).collect::<Result<Vec<_>, _>>()?.pop())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_spellings_give_the_same_settings() {
        let clean = Settings::parse("version = 1\n[limits]\nrate_burst = 5\n").unwrap();
        assert_eq!(clean.limits, [Limit { name: "rate_burst".into(), value: 5 }]);
        for text in ["[Limits]\r\nRate-Burst = \"5\"\r\n", "VERSION = 1.0\nlimits.rate_burst = 5.0"]
        {
            assert_eq!(Settings::parse(text).unwrap(), clean, "{text}");
        }
    }

    #[test]
    fn each_slip_is_named() {
        let cases = [
            ("version = 2\nnew = 1", "upgrade peerage"),
            ("rate_burst = 5", "`rate_burst` belongs under [limits]"),
            ("[limits]\nrate_burst = 5\nRATE_BURST = 6", "is given twice"),
            ("[limits]\nrate_burst = -1", "write a whole number"),
            ("[limits]\nexpiry_seconds = \"1h\"", "with no unit"),
            ("version = 1\n[limits\n", "line 2"),
        ];
        for (text, expected) in cases {
            let cause = Settings::parse(text).unwrap_err();
            assert!(cause.contains(expected), "{text}: {cause}");
        }
    }
}
