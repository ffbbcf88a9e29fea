//! Completions and the manual page.

use std::io::{self, IsTerminal};

use clap::CommandFactory;
use clap_complete::env::Shells;
use clap_mangen::Man;
use peerage_host::Problem;
use serde_json::json;

use crate::arguments::{Arguments, Format};
use crate::report::Report;
use crate::show::{STRONG, paint};

/// Set by the shell's script when it wants candidates.
pub const COMPLETE_VARIABLE: &str = "PEERAGE_COMPLETE";

fn rendered(
    key: &str,
    write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>,
) -> Result<Report, Problem> {
    let mut bytes = Vec::new();
    write(&mut bytes).map_err(|error| Problem::new("output_failed", error.to_string()))?;
    let text = String::from_utf8_lossy(&bytes);
    Ok(Report::new(json!({key: text}), text))
}

pub fn completions(shell: &str) -> Result<Report, Problem> {
    rendered("script", |script| match Shells::builtins().completer(shell) {
        Some(shell) => {
            shell.write_registration(COMPLETE_VARIABLE, "peerage", "peerage", "peerage", script)
        }
        None => Err(io::Error::other("that shell is not known")),
    })
}

/// One page for the command and all its subcommands.
pub fn page(format: Format) -> Result<Report, Problem> {
    let command = Arguments::command().disable_help_subcommand(true);
    let parts = command.get_subcommands().filter(|part| !part.is_hide_set()).map(|part| {
        let name = format!("peerage {}", part.get_name());
        let part =
            part.clone().bin_name(&name).disable_help_flag(true).disable_help_subcommand(true);
        (name, part)
    });
    if format == Format::Text && io::stdout().is_terminal() {
        let section = |(name, mut part): (String, clap::Command)| {
            format!("\n{}\n\n{}", paint(STRONG, name.to_uppercase()), part.render_help().ansi())
        };
        let whole = command.clone().render_help().ansi().to_string();
        return Ok(Report {
            text: whole + &parts.map(section).collect::<String>(),
            ..Report::default()
        });
    }
    rendered("page", |page| {
        let whole = Man::new(command.clone());
        whole.render_title(page)?;
        whole.render_name_section(page)?;
        whole.render_synopsis_section(page)?;
        whole.render_options_section(page)?;
        page.extend(b".SH COMMANDS\n");
        let mut roff = clap_mangen::roff::Roff::new();
        for (name, mut part) in parts {
            roff.control("SS", [name.as_str()]).control("nf", []);
            roff.text([part.render_help().to_string().into()]).control("fi", []);
        }
        roff.control("SH", ["EXAMPLES AND EXIT STATUS"]).control("nf", []);
        roff.text([command.get_after_help().map(ToString::to_string).unwrap_or_default().into()]);
        roff.control("fi", []).to_writer(page)
    })
}
