//! The profile file: all that is known of one kind of agent.

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;
use toml::de::{DeTable, Deserializer};
use unicode_width::UnicodeWidthChar;

use super::command;
use super::cue::Cue;
use super::grid::Grid;
use super::input::Layout;
use super::pattern::Pattern;
use super::reading::Reading;
use crate::wit::{Liveness, Problem, Screen, View};

const VERSION: i64 = 1;
const MAX_BYTES: usize = 64 << 10;
const MAX_CUES: usize = 64;
const MAX_GHOSTS: usize = 16;
const MAX_VARIANTS: usize = 8;
/// How much of a command line is searched for the marks of a shared process.
const MAX_ARGUMENTS: usize = 64;
const MAX_ARGUMENT_CHARS: usize = 256;
const MAX_SETTLE_MS: u64 = 5_000;
const DEFAULT_SETTLE_MS: u64 = 150;

/// How to recognise, read and write to one kind of agent.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    #[serde(rename = "version")]
    _version: u32,
    pub(super) kind: String,
    #[serde(default)]
    commands: Vec<String>,
    pub(super) input: Layout,
    /// Other ways in which the agent draws its input, tried in order.
    #[serde(default, rename = "variant")]
    pub(super) variants: Vec<Layout>,
    #[serde(default)]
    pub(super) paste: Paste,
    #[serde(default, rename = "cue")]
    pub(super) cues: Vec<Cue>,
    shared: Option<Shared>,
    /// How to start the agent and edit its settings, which only a host can do.
    #[serde(rename = "launch")]
    _launch: Option<IgnoredAny>,
    #[serde(rename = "keys")]
    _keys: Option<IgnoredAny>,
    #[serde(rename = "setup")]
    _setup: Option<IgnoredAny>,
    #[serde(rename = "integration")]
    _integration: Option<IgnoredAny>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Paste {
    /// What stands in for a long paste. The groups `chars`, `lines` and `breaks` are its counts.
    pub placeholder: Option<Pattern>,
    /// What the agent would act on inside a paste. A backslash goes before the first group.
    sigils: Option<Pattern>,
    /// What takes a sigil's place, for an agent that acts on one after a backslash too.
    stand_in: Option<StandIn>,
    /// What the input shows for a tab, if that is not blank.
    pub tab: Option<String>,
    /// Its input may stay scrolled to the middle of a paste.
    #[serde(default)]
    pub shows_any_part: bool,
    settle_ms: Option<u64>,
    #[serde(default)]
    steers: bool,
    /// Its terminal takes a paste at its prompt, and never during a turn.
    #[serde(default)]
    off_while_working: bool,
    /// It cannot tell a paste from keys, so its messages stay in its inbox.
    #[serde(default)]
    never: bool,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "char")]
struct StandIn(char);

impl TryFrom<char> for StandIn {
    type Error = &'static str;

    fn try_from(glyph: char) -> Result<Self, Self::Error> {
        let is_visible = !glyph.is_whitespace() && glyph.width().is_some_and(|width| width > 0);
        is_visible.then_some(Self(glyph)).ok_or("`stand_in` must be a character that can be seen")
    }
}

/// A process that serves several agents, so that a call through it proves nothing.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Shared {
    /// Matched against the arguments, one on each line.
    arguments: Pattern,
    remedy: String,
}

impl Profile {
    pub(super) fn parse(file: &[u8]) -> Result<Self, Problem> {
        if file.len() > MAX_BYTES {
            return Err(over_limit(MAX_BYTES as u64, "bytes"));
        }
        let text = str::from_utf8(file).map_err(|error| {
            invalid_at(file, error.valid_up_to(), "it is not UTF-8; save it as UTF-8")
        })?;
        let malformed = |error: toml::de::Error| {
            invalid_at(file, error.span().map_or(0, |span| span.start), error.message())
        };
        let table = DeTable::parse(text).map_err(malformed)?;
        // Before the fields, since a later version's would only be called unknown.
        check_version(file, &table)?;
        let kind_at = table.get_ref().get("kind").map_or(0, |kind| kind.span().start);
        let profile = Self::deserialize(Deserializer::from(table)).map_err(malformed)?;

        let is_plain = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_' | b'.');
        if !(1..=64).contains(&profile.kind.len()) || !profile.kind.bytes().all(is_plain) {
            let cause = "`kind` must be 1 to 64 small letters, digits, dots, dashes or underscores";
            return Err(invalid_at(file, kind_at, cause));
        }
        profile.check_limits()?;
        Ok(profile)
    }

    fn check_limits(&self) -> Result<(), Problem> {
        let ghosts = self.variants.iter().map(Layout::ghosts).fold(self.input.ghosts(), usize::max);
        let limits = [
            (self.cues.len() as u64, MAX_CUES as u64, "cues"),
            (self.variants.len() as u64, MAX_VARIANTS as u64, "variants"),
            (ghosts as u64, MAX_GHOSTS as u64, "kinds of ghost text"),
            (self.settle_ms(), MAX_SETTLE_MS, "ms in `settle_ms`"),
        ];
        let passed = limits.into_iter().find(|(size, limit, _)| size > limit);
        passed.map_or(Ok(()), |(_, limit, unit)| Err(over_limit(limit, unit)))
    }

    /// Reads one screen. It fails only for a screen past the size limits.
    pub fn read(&self, screen: &Screen) -> Result<Reading, Problem> {
        self.read_still(screen, 0)
    }

    /// Reads a screen that has been the same for this long.
    pub fn read_still(&self, screen: &Screen, still_ms: u64) -> Result<Reading, Problem> {
        let (mut grid, mut cursor) = (Grid::parse(screen)?, screen.cursor);
        if let (Some(divider), Some(cursor)) = (self.input.divider, &mut cursor)
            && cursor.visible
        {
            cursor.column -= grid.keep_pane(divider, cursor.column.into()) as u16;
        }
        Ok(Reading::new(self, &grid, cursor, &screen.title, still_ms))
    }

    /// Reads a look's screen, and what the state of its terminal adds to that (P6).
    pub fn read_view(&self, view: &View, still_ms: u64) -> Result<Reading, Problem> {
        let reading = self.read_still(&view.screen, still_ms)?;
        let is_working = reading.liveness != Liveness::Blocked
            && view.obstacles.iter().any(|obstacle| self.means_busy(obstacle));
        Ok(if is_working { reading.at_work("its terminal takes no paste") } else { reading })
    }

    /// Whether this obstacle says no more than that the agent works or is at a gate.
    pub fn means_busy(&self, obstacle: &str) -> bool {
        self.paste.off_while_working && obstacle == "no_bracketed_paste"
    }

    /// Whether nothing may ever be written to it.
    pub fn is_inbox_only(&self) -> bool {
        self.paste.never
    }

    pub(crate) fn stand_in(&self) -> Option<char> {
        self.paste.stand_in.map(|it| it.0)
    }

    /// How long Enter must wait once the paste shows.
    pub fn settle_ms(&self) -> u64 {
        self.paste.settle_ms.unwrap_or(DEFAULT_SETTLE_MS)
    }

    /// Whether the agent takes Enter during a turn.
    pub fn steers(&self) -> bool {
        self.paste.steers
    }

    /// The offsets, ascending, of the sigils that the agent would act on.
    pub(crate) fn sigils(&self, text: &str) -> Vec<usize> {
        self.paste.sigils.as_ref().map_or(Vec::new(), |it| super::sigils::find(it, text))
    }

    pub(super) fn names(&self, program: &str) -> bool {
        let is_named = |program| {
            std::iter::once(&self.kind)
                .chain(&self.commands)
                .any(|name| command::is_named(program, name))
        };
        is_named(program) || (!program.contains('/') && is_named(command::titled(program)))
    }

    pub(super) fn shared_remedy(&self, command: &[String]) -> Option<&str> {
        let shared = self.shared.as_ref()?;
        // A line of a prompt must not pass for an argument.
        let line = |word: &String| {
            word.chars().take(MAX_ARGUMENT_CHARS).collect::<String>().replace('\n', " ")
        };
        let lines: Vec<_> = command.iter().take(MAX_ARGUMENTS).map(line).collect();
        shared.arguments.is_match(&lines.join("\n")).then_some(&shared.remedy)
    }
}

fn check_version(file: &[u8], table: &Spanned<DeTable<'_>>) -> Result<(), Problem> {
    let Some(version) = table.get_ref().get("version") else {
        return Err(invalid_at(file, 0, "a profile starts with `version = 1`"));
    };
    match version.get_ref().as_integer().and_then(|number| number.as_str().parse().ok()) {
        Some(VERSION) => Ok(()),
        Some(2..) => {
            let cause = "this peerage reads profiles of version 1 only; upgrade it";
            Err(invalid_at(file, version.span().start, cause))
        }
        _ => Err(invalid_at(file, version.span().start, "`version` must be the number 1")),
    }
}

fn invalid_at(file: &[u8], offset: usize, cause: &str) -> Problem {
    let line = 1 + file.iter().take(offset).filter(|&&byte| byte == b'\n').count();
    let reason = format!("The profile is not valid at line {line}: {}.", cause.trim_end());
    Problem::new("profile_invalid", reason).with("line", line)
}

fn over_limit(limit: u64, unit: &str) -> Problem {
    let reason = format!("A profile may have at most {limit} {unit}.");
    Problem::new("profile_too_large", reason).with("limit", limit)
}
