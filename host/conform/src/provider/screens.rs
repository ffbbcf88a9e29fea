//! Checks of the screen that a look gives.

use peerage_host::Cursor;

use super::cells::{Aspect, Cells};
use super::remote::GRACE;
use super::scene::{Scene, TOP, go_to};
use super::trial::Trial;
use super::{Checked, ensure, expect, skip_unless};
use crate::probe::Size;

const FRESH_ROUNDS: usize = 10;

pub fn size(trial: &mut Trial) -> Checked {
    trial
        .judge(&Scene::prompt(), |trial, view| {
            expect("columns", trial.probe.size.columns, view.screen.columns)?;
            expect("rows", trial.probe.size.rows, view.screen.rows)
        })
        .map(drop)
}

pub fn text(trial: &mut Trial) -> Checked {
    let (columns, rows) = (trial.probe.size.columns.into(), usize::from(trial.probe.size.rows));
    let mut spread = Scene::of(&["   indented  twice", "", "╭─❯ é \"'\\ <&> [1m"]);
    spread.rows.resize(rows - TOP - 1, String::new());
    spread.rows.push("the last row".to_owned());
    trial.compare(&spread, Aspect::Text)?;

    let full: String = ('a'..='z').cycle().take(columns).collect();
    let drawn_as = [
        &format!("{full}wrapped\r\n"),
        "overwritten\rOVER\x1b[3C\x1b[K\r\n",
        "a\tb\x1b[3Cc",
        &go_to(0, 0),
        "erased\x1b[2K",
    ];
    let edited = Scene::of(&[&full, "wrapped", "OVERwri", "a       b   c"]);
    trial.compare(&Scene { drawn_as: Some(drawn_as.concat()), ..edited }, Aspect::Text).map(drop)
}

pub fn wide(trial: &mut Trial) -> Checked {
    // Terminals disagree on the width of an emoji, so nothing follows it.
    trial.compare(&Scene::of(&["日本語|한글 |", "q\u{301}|", "|🙂"]), Aspect::Text).map(drop)
}

pub fn attributes(trial: &mut Trial) -> Checked {
    let rows = [
        "\x1b[1mbold\x1b[m \x1b[2mdim\x1b[m \x1b[3mitalic",
        "no \x1b[7mreverse\x1b[m \x1b[4;9mlines",
        // An agent may draw its own cursor as a reversed blank.
        "> \x1b[7m ",
        "no\x1b[1;3;7ma\x1b[22mb\x1b[2mc\x1b[23md\x1b[27me\x1b[22mf",
    ];
    trial.compare(&Scene::of(&rows), Aspect::Attributes).map(drop)
}

pub fn colours(trial: &mut Trial) -> Checked {
    let basic: String = (30..38).chain(90..98).map(|code| format!("\x1b[{code}mx")).collect();
    let rows = [
        &basic,
        "no \x1b[38;5;16ma\x1b[38;5;174mb\x1b[38;5;246mc\x1b[39m no",
        "\x1b[38;2;153;153;153mgrey \x1b[38;2;2;7;201mblue",
        "\x1b[42mno\x1b[48;5;3mno\x1b[0;1;31mred\x1b[0;2;34mblue\x1b[0;7;35mpink",
    ];
    trial.compare(&Scene::of(&rows), Aspect::Colours).map(drop)
}

pub fn cursor(trial: &mut Trial) -> Checked {
    let Size { columns, rows } = trial.probe.size;
    let places =
        [(7, 2, true), (6, 3, true), (0, 0, true), (4, 2, false), (columns - 1, rows - 1, true)];
    let mut is_given = false;
    for (column, row, visible) in places {
        let cursor = Cursor { column, row, visible };
        let scene = Scene { cursor, ..Scene::of(&["> a draft", "> 日本語"]) };
        let view = trial.judge(&scene, |_, view| {
            view.screen.cursor.map_or(Ok(()), |got| expect("the cursor", cursor, got))
        })?;
        is_given |= view.screen.cursor.is_some();
    }
    skip_unless(is_given, "it gives no cursor")
}

pub fn title(trial: &mut Trial) -> Checked {
    for (command, title, end) in [(2, "first title", "\x07"), (0, "✳ next; título", "\x1b\\")] {
        let drawn_as = Some(format!("\x1b]{command};{title}{end}"));
        let scene = Scene { drawn_as, ..Scene::of(&[]) };
        trial.judge(&scene, |_, view| expect("the title", title, &view.screen.title))?;
    }
    Ok(())
}

pub fn alternate(trial: &mut Trial) -> Checked {
    for (alternate, row) in [(false, "main"), (true, "alternate"), (false, "main again")] {
        let scene = Scene { alternate, ..Scene::of(&[row]) };
        let view = trial.compare(&scene, Aspect::Text)?;
        view.screen.alternate.map_or(Ok(()), |got| expect("`alternate`", alternate, got))?;
    }
    Ok(())
}

/// Each round begins with a look that would fill a cache.
pub fn fresh(trial: &mut Trial) -> Checked {
    let scene = Scene::prompt();
    trial.show(&scene)?;
    for _ in 0..FRESH_ROUNDS {
        trial.draw(&scene)?;
        let is_certain = trial.probe.answers_queries;
        if !is_certain {
            trial.probe.catch_up()?;
        }
        let view = trial.look()?;
        match (trial.is_current(&view), is_certain) {
            (true, true) => {}
            // Without an answer, a late look may be the machine's fault, but not every time.
            (true, false) => return Ok(()),
            (false, false) => drop(trial.current_look()?),
            (false, true) => {
                let got = Cells::parse(&view.screen.ansi);
                let difference = scene.cells(&trial.marker()).difference(&got, Aspect::Text);
                let difference = difference.unwrap_or_default();
                return Err(format!("a look gave an earlier screen: {difference}").into());
            }
        }
    }
    ensure(trial.probe.answers_queries, || {
        format!("{FRESH_ROUNDS} times in a row, a look lacked what was drawn {GRACE:?} before")
    })
}
