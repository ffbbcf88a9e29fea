//! Starts an agent in a pseudo-terminal and delivers one message to it, with no daemon.

use std::error::Error;
use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};
use std::time::UNIX_EPOCH;

use peerage_host::*;
use pty_process::Size;
use pty_process::blocking::{Command, Pty};

const ROWS: u16 = 24;
const COLUMNS: u16 = 100;

struct Terminal {
    pty: Arc<Pty>,
    agent: Child,
    process: Process,
    model: Arc<Mutex<vt100::Parser>>,
}

impl Terminal {
    fn write(&mut self, order: &WriteOrder, bytes: &str) -> Outcome {
        let Outcome::Seen(view) = self.look(&order.binding) else { return Outcome::Gone };
        if view.stamp != order.stamp {
            return Outcome::Stale;
        }
        let written = (&*self.pty).write_all(bytes.as_bytes());
        written.map_or_else(|error| Outcome::Uncertain(error.to_string()), |()| Outcome::Done)
    }
}

impl Terminals for Terminal {
    fn declarations(&self) -> Vec<Declaration> {
        let (name, delivery_errors) = ("example".into(), vec!["gone".into(), "stale".into()]);
        vec![Declaration { name, writes: true, delivery_errors, ..Declaration::default() }]
    }

    fn look(&mut self, _: &Binding) -> Outcome {
        let (Ok(None), Ok(model)) = (self.agent.try_wait(), self.model.lock()) else {
            return Outcome::Gone;
        };
        let shown = model.screen();
        // This agent has no styles. For one that has, give the rows with their SGR sequences.
        let ansi = shown.rows(0, COLUMNS).collect::<Vec<_>>().join("\n");
        let (row, column) = shown.cursor_position();
        let stamp = format!("{row} {column} {ansi}");
        let cursor = Some(Cursor { column, row, visible: !shown.hide_cursor() });
        let screen = Screen { columns: COLUMNS, rows: ROWS, ansi, cursor, ..Screen::default() };
        let obstacles =
            Vec::from_iter((!shown.bracketed_paste()).then(|| "no_bracketed_paste".into()));
        Outcome::Seen(View { screen, process: self.process, obstacles, stamp, ..View::default() })
    }

    fn paste(&mut self, order: &WriteOrder) -> Outcome {
        self.write(order, &format!("\x1b[200~{}\x1b[201~", order.text))
    }

    fn enter(&mut self, order: &WriteOrder) -> Outcome {
        self.write(order, "\r")
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let (pty, side) = pty_process::blocking::open()?;
    pty.resize(Size::new(ROWS, COLUMNS))?;
    let agent = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../agent.sh")).spawn(side)?;
    let process = Process { pid: agent.id(), started: UNIX_EPOCH.elapsed()?.as_secs() };
    let (pty, model) = (Arc::new(pty), Arc::new(Mutex::new(vt100::Parser::new(ROWS, COLUMNS, 0))));
    let (output, shown) = (Arc::clone(&pty), Arc::clone(&model));
    std::thread::spawn(move || {
        let mut bytes = [0; 4096];
        while let (Ok(count @ 1..), Ok(mut model)) = ((&*output).read(&mut bytes), shown.lock()) {
            model.process(&bytes[..count]);
        }
    });

    let mut peerage = Peerage::new(&Component::bundled()?)?;
    peerage.load(
        "team",
        br#"{"version": 1, "goal": "shop", "agents": ["api", "docs"]}"#,
        None,
        0,
    )?;
    let binding = Binding {
        agent: Address::new("shop", "docs"),
        kind: Some(peerage.add_profile(include_bytes!("../../agent.toml"))?),
        provider: "example".into(),
        process,
        ..Binding::default()
    };
    let terminal = Terminal { pty, agent, process, model };
    let mut driver = Driver::open(peerage, MemoryStore::default(), terminal)?;
    driver.call(&Caller::operator(), &Request::Bind { binding })?;

    let api = Caller::agent("shop", "api");
    let sent = driver.send(&api, "docs", "The endpoint has changed.")?;
    let receipt = driver.settle(&api, &sent.message_id, 30_000)?;
    if let Ok(model) = driver.terminals().model.lock() {
        println!("{}", model.screen().contents());
    }
    println!("{}: {:?}", receipt.message_id, receipt.state);
    Ok(driver.terminals().agent.kill()?)
}
