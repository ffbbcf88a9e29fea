//! The style of a cell, as SGR sequences set it and as profiles name it.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Color {
    #[default]
    Default,
    Indexed(u8),
    Rgb(u8, u8, u8),
}

impl Color {
    /// From 0 to 255, where it does not depend on the terminal's own palette.
    fn brightness(self) -> Option<u32> {
        let level = |step: u8| if step == 0 { 0 } else { 55 + 40 * step };
        let (red, green, blue) = match self {
            Self::Rgb(red, green, blue) => (red, green, blue),
            Self::Indexed(8) => return Some(128),
            Self::Indexed(grey @ 232..) => return Some(8 + 10 * u32::from(grey - 232)),
            Self::Indexed(index @ 16..) => {
                let cube = index - 16;
                (level(cube / 36), level(cube / 6 % 6), level(cube % 6))
            }
            Self::Indexed(_) | Self::Default => return None,
        };
        Some((3 * u32::from(red) + 6 * u32::from(green) + u32::from(blue)) / 10)
    }

    /// Reads what follows 38, 48 or 58.
    fn extended(values: &mut dyn Iterator<Item = u8>) -> Option<Self> {
        match values.next()? {
            5 => values.next().map(Self::Indexed),
            2 => Some(Self::Rgb(values.next()?, values.next()?, values.next()?)),
            _ => None,
        }
    }
}

/// The attributes that profiles can ask about. Backgrounds are not among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Style {
    pub color: Color,
    pub bold: bool,
    pub dim: bool,
    pub italic: bool,
    pub reverse: bool,
    pub underline: bool,
}

impl Style {
    /// Applies the parameters of one SGR sequence.
    pub fn apply(&mut self, parameters: &str) {
        let number = |text: &str| if text.is_empty() { 0 } else { text.parse().unwrap_or(u8::MAX) };
        let mut parameters = parameters.split(';');
        while let Some(parameter) = parameters.next() {
            let mut parts = parameter.split(':');
            match parts.next().map_or(0, number) {
                0 => *self = Self::default(),
                1 => self.bold = true,
                2 => self.dim = true,
                3 => self.italic = true,
                4 => self.underline = parts.next() != Some("0"),
                7 => self.reverse = true,
                22 => (self.bold, self.dim) = (false, false),
                23 => self.italic = false,
                24 => self.underline = false,
                27 => self.reverse = false,
                code @ 30..=37 => self.color = Color::Indexed(code - 30),
                code @ 90..=97 => self.color = Color::Indexed(code - 82),
                39 => self.color = Color::Default,
                code @ (38 | 48 | 58) => {
                    let color = if parameter.contains(':') {
                        // The colon form may leave an empty place for a colour space.
                        Color::extended(&mut parts.filter(|part| !part.is_empty()).map(number))
                    } else {
                        Color::extended(&mut parameters.by_ref().map(number))
                    };
                    if code == 38 {
                        self.color = color.unwrap_or_default();
                    }
                }
                _ => {}
            }
        }
    }
}

/// A style as a profile names it.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) enum Look {
    Bold,
    Dim,
    Italic,
    Reverse,
    /// In a colour that is neither near black nor near white.
    Muted,
    /// In any colour but the terminal's default.
    Colored,
    /// In the terminal's default colour.
    Plain,
    Exactly(Color),
}

impl Look {
    pub fn fits(self, style: Style) -> bool {
        match self {
            Self::Bold => style.bold,
            Self::Dim => style.dim,
            Self::Italic => style.italic,
            Self::Reverse => style.reverse,
            Self::Muted => {
                style.color.brightness().is_some_and(|level| (70..=185).contains(&level))
            }
            Self::Colored => style.color != Color::Default,
            Self::Plain => style.color == Color::Default,
            Self::Exactly(color) => style.color == color,
        }
    }
}

impl TryFrom<String> for Look {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let hex = name.strip_prefix('#').filter(|digits| digits.len() == 6);
        if let Some(value) = hex.and_then(|digits| u32::from_str_radix(digits, 16).ok()) {
            let [_, red, green, blue] = value.to_be_bytes();
            return Ok(Self::Exactly(Color::Rgb(red, green, blue)));
        }
        match name.to_ascii_lowercase().as_str() {
            "bold" => Ok(Self::Bold),
            "dim" => Ok(Self::Dim),
            "italic" => Ok(Self::Italic),
            "reverse" => Ok(Self::Reverse),
            "muted" => Ok(Self::Muted),
            "colored" | "coloured" => Ok(Self::Colored),
            "plain" => Ok(Self::Plain),
            other => {
                other.parse().map(|index| Self::Exactly(Color::Indexed(index))).map_err(|_| {
                    format!(
                        "{name:?} is not a style; use bold, dim, italic, reverse, muted, colored, \
                     plain, a palette number such as \"8\", or a colour such as \"#808080\""
                    )
                })
            }
        }
    }
}
