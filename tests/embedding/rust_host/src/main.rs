//! A host on `Driver::serve` that obeys the tests. Its terminals are only a text for each agent.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::sync::mpsc::{self, TryRecvError};
use std::time::Duration;

use peerage_host::gateway::{Gateway, JoinOptions, LaunchOptions};
use peerage_host::*;
use serde_json::{Value, json};

#[derive(Default)]
struct Prompts(HashMap<u32, String>);

impl Prompts {
    fn show(&mut self, order: &WriteOrder, shown: String) -> Outcome {
        self.0.insert(order.binding.process.pid, shown);
        Outcome::Done
    }
}

impl Terminals for Prompts {
    fn declarations(&self) -> Vec<Declaration> {
        vec![Declaration { name: "test".into(), writes: true, ..Declaration::default() }]
    }

    fn look(&mut self, &Binding { process, .. }: &Binding) -> Outcome {
        let ansi = self.0.get(&process.pid).map_or("> ", String::as_str).to_owned();
        let (row, last) = ansi.lines().enumerate().last().unwrap_or_default();
        let cursor = Some(Cursor { column: last.len() as u16, row: row as u16, visible: true });
        let screen = Screen { columns: 200, rows: 24, ansi, cursor, ..Screen::default() };
        Outcome::Seen(View { screen, process, ..View::default() })
    }

    fn paste(&mut self, order: &WriteOrder) -> Outcome {
        self.show(order, format!("> {}", order.text.replace('\n', "\n  ")))
    }

    fn enter(&mut self, order: &WriteOrder) -> Outcome {
        self.show(order, "working\n> ".into())
    }
}

/// It outlasts a kill, though not a loss of power.
struct Replayed(MemoryStore, File);

impl Replayed {
    fn open(path: &str) -> io::Result<Self> {
        let file = File::options().append(true).create(true).open(path)?;
        let mut records = MemoryStore::default();
        for line in fs::read_to_string(path)?.lines() {
            let changes: Vec<Change> = serde_json::from_str(line)?;
            records.commit(&changes).map_err(io::Error::other)?;
        }
        Ok(Self(records, file))
    }
}

impl Store for Replayed {
    fn commit(&mut self, changes: &[Change]) -> Result<(), String> {
        self.1
            .write_all(format!("{}\n", json!(changes)).as_bytes())
            .map_err(|it| it.to_string())?;
        self.0.commit(changes)
    }

    fn fetch(&mut self, keys: &[String]) -> Result<Vec<Entry>, String> {
        self.0.fetch(keys)
    }

    fn scan(&mut self, range: &Range) -> Result<Vec<Entry>, String> {
        self.0.scan(range)
    }
}

fn obey(driver: &mut Driver<Replayed, Prompts>, order: Value) -> Result<Value, Error> {
    let agent = Address::new("shop", order["agent"].as_str().unwrap_or_default());
    if let Ok(options) = serde_json::from_value::<JoinOptions>(order["join"].clone()) {
        return Ok(json!(driver.join(&options)?.goal));
    }
    if order["register"] == true {
        return driver.register(&agent).map(|()| json!("registered"));
    }
    if let Some(goal) = order["leave"].as_str() {
        return Ok(json!(driver.leave(goal)?));
    }
    if let Some(goal) = order["ended"].as_str() {
        while driver.ended(goal).is_none() {
            driver.run_for(Duration::from_millis(20))?;
        }
        return Ok(json!(driver.ended(goal)));
    }
    if let Ok(command) = serde_json::from_value::<Vec<String>>(order["launch"].clone()) {
        let environment = [("GIVEN".into(), "yes".into())].into();
        let options = LaunchOptions { environment, ..LaunchOptions::default() };
        return Ok(json!(driver.launch(&agent, &command, &options)?));
    }
    if let Some(body) = order["ask"].as_str() {
        let request = driver.ask(&Caller::operator(), &agent.agent, body, 90_000)?;
        return Ok(json!([request.ending, request.answer]));
    }
    let process = driver.process(order["bind"].as_u64().unwrap_or_default() as u32)?;
    let (kind, provider) = (Some("test".into()), "test".into());
    let binding = Binding { agent, kind, provider, process, ..Binding::default() };
    driver.call(&Caller::operator(), &Request::Bind { binding }).map(|_| json!("bound"))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let words: Vec<_> = std::env::args().skip(1).collect();
    let [folder, store, program, registry, profile] = &words[..] else {
        return Err("usage".into());
    };
    let mut peerage = Peerage::new(&Component::bundled()?)?;
    if !registry.is_empty() {
        peerage.load("team", registry.as_bytes(), None, 0)?;
    }
    peerage.add_profile(profile.as_bytes())?;
    let say = |answer: Result<Value, Error>| {
        println!("{}", answer.unwrap_or_else(|error| json!(Problem::from(error))));
    };
    let gateway = Gateway { program: program.into(), ..Gateway::at(folder) };
    let served = Driver::serve(peerage, Replayed::open(store)?, Prompts::default(), gateway);
    let Ok(mut driver) = served.map_err(|error| say(Err(error))) else { return Ok(()) };
    say(Ok(json!("ready")));

    let (sender, orders) = mpsc::channel();
    std::thread::spawn(move || io::stdin().lines().try_for_each(|line| sender.send(line)));
    loop {
        match orders.try_recv() {
            Ok(line) => say(obey(&mut driver, serde_json::from_str(&line?)?)),
            Err(TryRecvError::Empty) => driver.run_for(Duration::from_millis(20))?,
            Err(TryRecvError::Disconnected) => return Ok(()),
        }
    }
}
