//! `demo`: real commands against scripted agents in real pseudo-terminals. Each step is checked.

mod agent;
mod stage;

pub use agent::act;
use peerage_host::Problem;
use serde_json::json;

use self::stage::Stage;
use crate::arguments::Format;
use crate::report::Report;

pub fn show(format: Format) -> Result<Report, Problem> {
    let mut stage = Stage::new(format)?;
    stage.scene("A directory: three agents are registered, and two of them run");
    stage.command(&["init", "--goal-id", "shop", "api", "docs", "tests"], 0)?;
    for (name, about) in
        [("api", "Builds the checkout"), ("docs", "Keeps the manual"), ("tests", "Runs the suite")]
    {
        stage.ask(&["register", name, "--about", about])?;
    }
    let (mut api, mut docs) = (stage.start("api")?, stage.start("docs")?);
    stage.command(&["ls"], 0)?;

    stage.scene("A request: it stays until docs has answered, and prints the answer");
    stage.command(&["ask", "docs", agent::QUESTION], 0)?;

    stage.scene("A delivery: the text is pasted, seen in the input, and only then entered");
    stage.command(
        &["send", "docs", "POST /cart now needs a token.", "--from", "api", "--wait"],
        0,
    )?;
    stage.until(&["observe", "docs"], "liveness", "idle")?;
    stage.command(&["observe", "docs", "--lines", "8"], 0)?;

    stage.scene("A refusal: api asks a question, which a typed Enter would approve");
    api.press("clean up\r")?;
    stage.until(&["observe", "api"], "liveness", "blocked")?;
    stage.command(&["send", "api", "Is the token a JWT?", "--from", "docs"], 1)?;
    stage.command(&["observe", "api", "--lines", "8"], 0)?;

    stage.scene("A held message: a person has half a sentence in the input of docs");
    docs.press("Also mention the")?;
    stage.until(&["observe", "docs"], "draft", true)?;
    stage.command(&["send", "docs", "It is a JWT.", "--from", "api"], 0)?;
    let held = stage.ask(&["log", "--limit", "1"])?["messages"][0]["message_id"].take();
    let held = held.as_str().unwrap_or_default();
    stage.until(&["receipt", held], "reason", "draft")?;
    stage.scene("The person finishes, and the message goes out by itself");
    docs.press(" rate limit.\r")?;
    stage.command(&["receipt", held, "--wait"], 0)?;
    stage.until(&["observe", "docs"], "liveness", "idle")?;
    stage.command(&["observe", "docs", "--lines", "8"], 0)?;

    stage.scene("An offline inbox: tests is not running, so its message waits");
    stage.command(&["send", "tests", "Cover the new token check.", "--from", "api"], 0)?;
    stage.command(&["inbox", "tests"], 0)?;
    stage.command(&["ls"], 0)?;

    stage.scene("A request always ends: docs crashes on this one, and its asker is told");
    stage.command(&["ask", "docs", agent::FATAL], 1)?;

    let text = "\nWith your own agents: peerage run --register NAME -- codex";
    Ok(Report::new(json!({"steps": stage.take_steps()}), text))
}
