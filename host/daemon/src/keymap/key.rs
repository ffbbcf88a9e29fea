//! A key as agents' settings spell it, and the bytes that a terminal sends for it.

use std::fmt;

/// In the order of their bits in an escape sequence.
const MODIFIERS: [&[&str]; 4] = [
    &["shift"],
    &["alt", "opt", "option", "meta"],
    &["ctrl", "control"],
    &["super", "cmd", "command", "win"],
];
const SHIFT: u8 = 1;
const ALT: u8 = 2;
const CTRL: u8 = 4;

/// The numbers in the sequences of F1 to F12.
const FUNCTION_KEYS: [u8; 12] = [11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24];

/// One stroke, or a chord of several.
#[derive(Debug, Clone, PartialEq)]
pub struct Key(Vec<Stroke>);

#[derive(Debug, Clone, PartialEq)]
struct Stroke {
    modifiers: u8,
    name: String,
}

impl Key {
    /// Reads `ctrl+s`, `ctrl-s` or `ctrl+x enter`. A name that is not known cannot be sent.
    pub fn parse(text: &str) -> Self {
        Self(text.to_lowercase().split_whitespace().map(Stroke::parse).collect())
    }

    pub fn is_enter(&self) -> bool {
        matches!(&self.0[..], [Stroke { modifiers: 0, name }] if name == "enter")
    }

    /// Whether an agent that has both keys could take this one for the other.
    pub fn collides_with(&self, other: &Self) -> bool {
        !other.0.is_empty() && self.0.iter().zip(&other.0).all(|(ours, theirs)| ours == theirs)
    }

    /// `csi_u` says that the agent reads those sequences, in which no two keys look alike.
    pub fn bytes(&self, csi_u: bool) -> Option<String> {
        let first = self.0.first()?;
        let is_text = first.modifiers & !SHIFT == 0 && first.letter().is_some();
        self.0.iter().map(|stroke| stroke.bytes(csi_u).filter(|_| !is_text)).collect()
    }
}

impl Stroke {
    fn parse(mut text: &str) -> Self {
        let mut modifiers = 0;
        while let Some((word, rest)) = text.split_once(['+', '-'])
            && let Some(bit) = MODIFIERS.iter().position(|names| names.contains(&word))
        {
            (modifiers, text) = (modifiers | 1 << bit, rest);
        }
        let name = if text == "return" { "enter" } else { text };
        Self { modifiers, name: name.to_owned() }
    }

    fn letter(&self) -> Option<u8> {
        match self.name.as_bytes() {
            b"space" => Some(b' '),
            &[letter] if letter.is_ascii_graphic() => Some(letter),
            _ => None,
        }
    }

    fn bytes(&self, csi_u: bool) -> Option<String> {
        if let Some(number) = self.name.strip_prefix('f').and_then(|it| it.parse::<u8>().ok()) {
            let code = FUNCTION_KEYS.get(usize::from(number.checked_sub(1)?))?;
            return Some(match self.modifiers {
                0 => format!("\x1b[{code}~"),
                held => format!("\x1b[{code};{}~", held + 1),
            });
        }
        let code = match self.name.as_str() {
            "enter" => b'\r',
            "tab" => b'\t',
            _ => self.letter()?,
        };
        match (self.modifiers, code) {
            // They interrupt, suspend or mean Escape, whatever else they are bound to (S8).
            (CTRL, b'c' | b'z' | b'[' | b'\\') => None,
            (0, _) => Some(char::from(code).into()),
            (held, _) if csi_u => Some(format!("\x1b[{code};{}u", held + 1)),
            (ALT, b'\r' | b'a'..=b'z') => Some(format!("\x1b{}", char::from(code))),
            // The others would arrive as Backspace, Tab and Enter.
            (CTRL, b'a'..=b'z') if !b"him".contains(&code) => Some(char::from(code & 0x1f).into()),
            _ => None,
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spell = |stroke: &Stroke| {
            let held = (0..MODIFIERS.len()).rev().filter(|bit| stroke.modifiers >> bit & 1 == 1);
            held.map(|bit| format!("{}+", MODIFIERS[bit][0])).collect::<String>() + &stroke.name
        };
        out.write_str(&self.0.iter().map(spell).collect::<Vec<_>>().join(" "))
    }
}
