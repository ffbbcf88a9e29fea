//! `profile`: a guided way to write a profile, and to check it against captured screens.

mod draft;
mod scenes;

use std::io::{self, BufRead};
use std::path::{Path, PathBuf};

use peerage_host::Problem;
use serde_json::json;

use self::scenes::{Judge, SCENES, Sample, Scene, Verdict};
use super::classify;
use crate::agents::Definition;
use crate::arguments::Profile;
use crate::client::Client;
use crate::files;
use crate::home::Home;
use crate::report::{self, Exit, Report, USAGE};
use crate::show::{self, BAD, Cell, FAINT, GOOD, Table, WARN, safe};

pub fn perform(client: &Client, order: Profile) -> Result<Report, Problem> {
    match order {
        Profile::New { agent, file } => new(client, &agent, &file),
        Profile::Check { file, install } => check(&client.home, &file, install),
    }
}

fn screens_of(file: &Path) -> PathBuf {
    file.with_extension("screens")
}

fn new(client: &Client, agent: &str, file: &Path) -> Result<Report, Problem> {
    let mut judge = Judge::new()?;
    let kind = file.file_stem().unwrap_or_default().to_string_lossy();
    if file.extension().is_none_or(|it| it != "toml") || judge.load(&draft::empty(&kind)).is_err() {
        let reason = "name the file KIND.toml, with small letters, digits and dashes in the kind";
        return Err(files::located(file, Problem::new(USAGE, reason)));
    }
    // Before any question, in case the agent is not there.
    classify::capture(client, agent.to_owned())?;
    let folder = screens_of(file);
    for (place, scene) in SCENES.iter().enumerate() {
        if is_set(place, scene)? {
            let capture = classify::capture(client, agent.to_owned())?;
            files::replace(&folder.join(format!("{}.json", scene.name)), capture.text.as_bytes())?;
        }
    }
    if files::is_absent(file) {
        let text = draft::write(&kind, &Sample::all_in(&folder)?, &mut judge)?;
        files::replace(file, text.as_bytes())?;
    }
    check(&client.home, file, false)
}

/// Asks the person to set a scene, and says whether they have.
fn is_set(place: usize, scene: &Scene) -> Result<bool, Problem> {
    let or_skip = if scene.is_needed { "" } else { ", or s and Enter to skip this" };
    let (number, count) = (place + 1, SCENES.len());
    report::note(&format!(
        "{number}/{count} {}\n    Then press Enter here{or_skip}.",
        scene.request
    ));
    let answer = io::stdin().lock().lines().next().and_then(Result::ok).ok_or_else(|| {
        Problem::new(USAGE, "its input ended before the last step; run it in a terminal of its own")
    })?;
    Ok(scene.is_needed || !answer.trim().eq_ignore_ascii_case("s"))
}

fn check(home: &Home, file: &Path, install: bool) -> Result<Report, Problem> {
    let text = files::decode(file, files::read_start(file, files::PROFILE_BYTES)?)?;
    let mut judge = Judge::new()?;
    let kind = judge.load(&text).map_err(|problem| files::located(file, problem))?;
    let beside = Definition::check(&text, file)?;
    let samples = Sample::all_in(&screens_of(file))?;

    let mut table = Table::new(&["SCREEN", "VERDICT", "READ AS", "BECAUSE"], &[3]);
    let (mut screens, mut wrong) = (Vec::new(), 0);
    for sample in &samples {
        let (verdict, read) = judge.verdict(sample)?;
        let state = show::name(read.liveness) + if read.draft { ", draft" } else { "" };
        let (word, style) = match verdict {
            Verdict::Right => ("right", GOOD),
            Verdict::Held => ("held", WARN),
            Verdict::Missed => ("missed", BAD),
            Verdict::Unsafe => ("unsafe", BAD),
        };
        wrong += usize::from(matches!(verdict, Verdict::Missed | Verdict::Unsafe));
        let plain = |text: &str| Cell::new(text, anstyle::Style::new());
        table.push(vec![
            plain(&sample.name),
            Cell::new(word, style),
            plain(&state),
            Cell::new(&read.cue, FAINT),
        ]);
        screens.push(json!({"screen": sample.name, "verdict": word, "liveness": show::name(read.liveness), "draft": read.draft, "cue": read.cue}));
    }

    let is_installed = install && wrong == 0;
    if is_installed {
        for (name, text) in beside.into_iter().chain([(format!("{kind}.toml"), text)]) {
            files::replace(&home.profiles().join(name), text.as_bytes())?;
        }
    }
    let name = safe(&files::name(file));
    let next = match (wrong, is_installed) {
        (0, true) => format!(
            "Installed. Start the agent again: `peerage run NAME --kind {kind} -- COMMAND`."
        ),
        (0, false) => {
            format!("Read {name} through, and then `peerage profile check {name} --install`.")
        }
        _ => format!("Mend {name} (docs/profiles.md), and then `peerage profile check {name}`."),
    };
    let members = json!({"kind": kind, "screens": screens, "installed": is_installed});
    let mut report = Report::new(members, format!("{}\n{next}", table.render()));
    let is_unseen =
        |it: &&Scene| !it.is_needed && samples.iter().all(|sample| sample.scene.name != it.name);
    let warning =
        |it: &Scene| format!("no screen `{}` was captured, so that is not checked", it.name);
    report.warnings.extend(SCENES.iter().filter(is_unseen).map(warning));
    Ok(match wrong {
        0 => report,
        _ => report.ending(Exit::Failed, "profile_misreads", "the profile gets a screen wrong"),
    })
}
