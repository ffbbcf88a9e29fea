//! What a command has to say, and how the process ends.

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use anstream::AutoStream;
use peerage_host::Problem;
use serde_json::{Value, json};

use crate::client::OUTCOME_UNKNOWN;
use crate::show::{self, BAD, WARN, paint, refusal, safe};

pub const OUTPUT_FAILED: &str = "output_failed";
pub const USAGE: &str = "usage";

#[derive(Debug, Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub enum Exit {
    #[default]
    Answered = 0,
    Failed = 1,
    Usage = 2,
    Unknown = 3,
}

impl Exit {
    pub fn of(problem: &Problem) -> Self {
        match problem.code.as_str() {
            OUTCOME_UNKNOWN => Self::Unknown,
            USAGE => Self::Usage,
            _ => Self::Failed,
        }
    }
}

/// One answer, in both forms. With no document, the command has done its own printing.
#[derive(Debug, Default)]
pub struct Report {
    pub document: Value,
    /// Styled, and with everything foreign made [`safe`].
    pub text: String,
    pub exit: Exit,
    pub warnings: Vec<String>,
}

impl Report {
    /// A report whose document is `"ok": true` and these members.
    pub fn new(members: Value, text: impl Into<String>) -> Self {
        let document = show::merged(json!({"ok": true}), members);
        Self { document, text: text.into(), ..Self::default() }
    }

    /// The same answer, as one that did not go well.
    pub fn ending(mut self, exit: Exit, code: &str, reason: &str) -> Self {
        let members = json!({"ok": false, "error_code": code, "reason": reason});
        self.document = show::merged(self.document, members);
        Self { exit, ..self }
    }
}

pub fn finish(result: Result<Report, Problem>, format: Format) -> ExitCode {
    let report = result.unwrap_or_else(|problem| {
        if format == Format::Text {
            complain(&problem);
        }
        Report { document: refusal(&problem), exit: Exit::of(&problem), ..Report::default() }
    });
    report.warnings.iter().for_each(|warning| warn(warning));
    let printed = match format {
        Format::Json if report.document.is_null() => Ok(()),
        Format::Json => writeln!(io::stdout().lock(), "{}", show::json(&report.document)),
        Format::Text => say(&report.text),
    };
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            let reason = format!("the command ran, but its answer cannot be printed: {error}");
            complain(&Problem::new(OUTPUT_FAILED, reason));
            ExitCode::from(Exit::Unknown as u8)
        }
        _ => ExitCode::from(report.exit as u8),
    }
}

/// Prints styled text as whole lines, with the styles only where they will show.
pub fn say(text: &str) -> io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    // Taking the styles out cuts the text into pieces, which would each be a write.
    let mut styled = AutoStream::new(Vec::new(), AutoStream::choice(&io::stdout()));
    writeln!(styled, "{}", text.trim_end_matches('\n'))?;
    io::stdout().write_all(&styled.into_inner())
}

pub fn warn(warning: &str) {
    let _ = writeln!(anstream::stderr(), "{}: {}", paint(WARN, "warning"), safe(warning));
}

/// Prints styled lines beside the answer.
pub fn note(text: &str) {
    if !text.is_empty() {
        let _ = writeln!(anstream::stderr(), "{}", text.trim_end_matches('\n'));
    }
}

/// The refusal for one name of a list.
pub fn complain_of(name: &str, problem: &Problem) {
    complain(&Problem::new(&problem.code, format!("{name}: {}", problem.reason)));
}

pub fn complain(Problem { code, reason, .. }: &Problem) {
    let label = paint(BAD, format_args!("error[{}]", safe(code)));
    let _ = writeln!(anstream::stderr(), "{label}: {}", safe(reason));
}

/// Prints help, the version, or what is wrong with the command line.
pub fn usage(error: &clap::Error) -> ExitCode {
    let _ = error.print();
    if !error.use_stderr() {
        return ExitCode::SUCCESS;
    }
    let words: Vec<_> = env::args_os().take_while(|word| word != "--").collect();
    let wants_json = words.iter().any(|word| word == "--format=json")
        || words.windows(2).any(|pair| pair == ["--format", "json"]);
    // As with LoopX, a listing that was asked for wrongly prints nothing that could pass for a packet.
    if wants_json && !words.iter().any(|word| word == "directory" || word == "ls") {
        let message = error.render().to_string();
        let cause = message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let problem = Problem::new(USAGE, format!("{}; see --help", cause.trim()));
        let _ = writeln!(io::stdout(), "{}", show::json(&refusal(&problem)));
    }
    ExitCode::from(Exit::Usage as u8)
}
