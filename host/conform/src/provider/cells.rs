//! Styled text as the cells that the component makes of it, whatever the spelling of its styles.

use std::fmt;

use unicode_width::UnicodeWidthChar;
use vte::ansi::{self, Attr, Handler, Processor, Rgb};

/// Fills the second column of a wide character.
const WIDE_TAIL: char = '\0';

#[derive(Clone, Copy, Default, PartialEq)]
enum Colour {
    #[default]
    Default,
    Indexed(u8),
    Rgb(Rgb),
}

/// What profiles can ask about. Backgrounds and underlines are not among it.
#[derive(Clone, Copy, Default, PartialEq)]
struct Style {
    colour: Colour,
    bold: bool,
    dim: bool,
    italic: bool,
    reverse: bool,
}

#[derive(Clone, Copy)]
struct Cell {
    glyph: char,
    style: Style,
}

/// What a comparison looks at besides the characters, so that each fault fails its own check.
#[derive(Clone, Copy, PartialEq)]
pub enum Aspect {
    Text,
    Attributes,
    Colours,
}

pub struct Cells {
    rows: Vec<Vec<Cell>>,
}

/// Takes text and SGR, and skips every other sequence.
#[derive(Default)]
struct Pen {
    row: Vec<Cell>,
    style: Style,
}

impl Cells {
    pub fn parse(ansi: &str) -> Self {
        let (mut parser, mut pen) = (<Processor>::new(), Pen::default());
        let rows = ansi.lines().map(|line| {
            let was_reverse = pen.style.reverse;
            parser.advance(&mut pen, line.as_bytes());
            // The blank of a drawn cursor may be trimmed from a row's end, if its style is left.
            if pen.style.reverse && !pen.row.last().map_or(was_reverse, |it| it.style.reverse) {
                pen.input(' ');
            }
            std::mem::take(&mut pen.row)
        });
        Self { rows: rows.collect() }
    }

    /// The text of each row, without trailing blanks or the blank rows at the bottom.
    pub fn lines(&self) -> Vec<String> {
        let mut lines: Vec<_> = (0..self.rows.len()).map(|row| self.line(row)).collect();
        while lines.pop_if(|line| line.is_empty()).is_some() {}
        lines
    }

    fn row(&self, row: usize) -> &[Cell] {
        self.rows.get(row).map_or(&[], Vec::as_slice)
    }

    fn line(&self, row: usize) -> String {
        let glyphs = self.row(row).iter().map(|cell| cell.glyph).filter(|&it| it != WIDE_TAIL);
        glyphs.collect::<String>().trim_end().to_owned()
    }

    /// The part of a cell that is compared. Of a blank, only reverse can be seen.
    fn cell(&self, row: usize, column: usize, aspect: Aspect) -> (char, Style) {
        let plain = Style::default();
        let Some(&Cell { glyph, style }) = self.row(row).get(column) else { return (' ', plain) };
        let style = match (aspect, glyph) {
            (Aspect::Text, _) | (Aspect::Colours, ' ') => plain,
            (Aspect::Attributes, ' ') => Style { reverse: style.reverse, ..plain },
            (Aspect::Attributes, _) => Style { colour: Colour::Default, ..style },
            (Aspect::Colours, _) => Style { colour: style.colour, ..plain },
        };
        (glyph, style)
    }

    /// Describes the first cell in which `got` differs from these.
    pub fn difference(&self, got: &Self, aspect: Aspect) -> Option<String> {
        let (row, column) = (0..self.rows.len().max(got.rows.len())).find_map(|row| {
            let mut columns = 0..self.row(row).len().max(got.row(row).len());
            let differs = |&at: &usize| self.cell(row, at, aspect) != got.cell(row, at, aspect);
            Some((row, columns.find(differs)?))
        })?;
        let [(wanted, wanted_style), (glyph, style)] =
            [self, got].map(|it| it.cell(row, column, aspect));
        let (line, place) = (self.line(row), format!("row {row}, column {column}"));
        Some(if wanted == glyph {
            format!("{place}, {glyph:?} in {line:?}: expected {wanted_style}, got {style}")
        } else {
            format!("{place}: expected {line:?}, got {:.200}", format!("{:?}", got.line(row)))
        })
    }
}

impl Handler for Pen {
    fn input(&mut self, glyph: char) {
        let glyph = if glyph == '\u{a0}' { ' ' } else { glyph };
        let glyphs = [glyph, WIDE_TAIL].into_iter().take(glyph.width().unwrap_or(0));
        self.row.extend(glyphs.map(|glyph| Cell { glyph, style: self.style }));
    }

    fn put_tab(&mut self, _: u16) {
        (self.row.len() % 8..8).for_each(|_| self.input(' '));
    }

    fn terminal_attribute(&mut self, attribute: Attr) {
        let style = &mut self.style;
        match attribute {
            Attr::Reset => *style = Style::default(),
            Attr::Bold => style.bold = true,
            Attr::Dim => style.dim = true,
            Attr::Italic => style.italic = true,
            Attr::Reverse => style.reverse = true,
            Attr::CancelBoldDim => (style.bold, style.dim) = (false, false),
            Attr::CancelItalic => style.italic = false,
            Attr::CancelReverse => style.reverse = false,
            Attr::Foreground(ansi::Color::Spec(rgb)) => style.colour = Colour::Rgb(rgb),
            Attr::Foreground(ansi::Color::Indexed(index)) => style.colour = Colour::Indexed(index),
            // The default colour's number is beyond the palette.
            Attr::Foreground(ansi::Color::Named(name)) => {
                style.colour = u8::try_from(name as usize).map_or(Colour::Default, Colour::Indexed);
            }
            _ => {}
        }
    }
}

impl fmt::Display for Style {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { colour, bold, dim, italic, reverse } = *self;
        let flags = [(bold, "bold"), (dim, "dim"), (italic, "italic"), (reverse, "reverse")];
        let mut words: Vec<_> = flags.iter().filter(|it| it.0).map(|it| it.1.to_owned()).collect();
        words.extend(match colour {
            Colour::Default => None,
            Colour::Indexed(index) => Some(format!("colour {index}")),
            Colour::Rgb(rgb) => Some(format!("colour {rgb}")),
        });
        out.write_str(&if words.is_empty() { "plain".to_owned() } else { words.join(" ") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn difference(expected: &str, got: &str) -> Option<String> {
        let mut aspects = [Aspect::Attributes, Aspect::Colours].into_iter();
        aspects.find_map(|aspect| Cells::parse(expected).difference(&Cells::parse(got), aspect))
    }

    #[test]
    fn spellings_that_the_component_reads_alike_are_equal() {
        for (one, other) in [
            ("\x1b[1;90ma", "\x1b[38;5;8m\x1b[01ma"),
            ("\x1b[38;2;1;2;3ma", "\x1b[38:2::1:2:3ma"),
            ("\x1b[2ma\x1b[m\n\x1b[2mb\x1b[mc", "\x1b[2ma\r\nb\x1b[22mc  \n\n"),
            ("\x1b[31ma b", "\x1b[31ma\x1b[39m\u{a0}\x1b[31;4;42mb"),
            ("a       b", "\x1b]8;;file:///a\x07a\tb\x1b[K"),
            ("> \x1b[7m \x1b[m", "> \x1b[7m\n\n\x1b[m"),
        ] {
            assert_eq!(difference(one, other), None, "{other:?}");
        }
    }

    #[test]
    fn a_difference_names_its_cell() {
        assert_eq!(
            difference("\n界\x1b[1;2mx", "\n界\x1b[1mx").unwrap(),
            "row 1, column 2, 'x' in \"界x\": expected bold dim, got bold"
        );
        assert_eq!(
            difference("a  b", "a\x1b[2Cb").unwrap(),
            "row 0, column 1: expected \"a  b\", got \"ab\""
        );
    }
}
