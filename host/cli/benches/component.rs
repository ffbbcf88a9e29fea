//! Times calls into the component, for tests/benchmarks/run. Each mode prints JSON.

use std::error::Error;
use std::time::Instant;

use peerage_host::*;
use serde_json::{Value, json};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// The median, in microseconds.
fn time<T>(
    rounds: usize,
    mut work: impl FnMut(usize) -> Result<T, peerage_host::Error>,
) -> Outcome<f64> {
    let mut times = Vec::new();
    for round in 0..rounds {
        let began = Instant::now();
        work(round)?;
        times.push(began.elapsed().as_secs_f64() * 1e6);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[rounds / 2])
}

fn registry(agents: usize) -> Vec<u8> {
    let names = (0..agents).map(|number| format!("agent-{number}"));
    let work =
        names.clone().map(|name| json!({"id": name, "title": "Build a part", "claimed_by": name}));
    let (names, work): (Vec<_>, Vec<_>) = (names.collect(), work.collect());
    json!({"version": 1, "goal": "shop", "agents": names, "work": work}).to_string().into_bytes()
}

fn unlimited(mut peerage: Peerage, agents: usize) -> Outcome<Driver<MemoryStore, NoTerminals>> {
    peerage.load("team", &registry(agents), None, 0)?;
    let mut driver = Driver::open(peerage, MemoryStore::default(), NoTerminals)?;
    driver.peerage().set_limits(&[Limit { name: "rate_refill_ms".into(), value: 0 }])?;
    Ok(driver)
}

fn packet(mut peerage: Peerage, path: &str) -> Outcome<Value> {
    let snapshot = std::fs::read(path)?;
    let both = time(51, |_| {
        peerage.load("status", &snapshot, None, 0)?;
        peerage.directory(&Caller::operator(), &Page::default(), None, 0)
    });
    Ok(both?.into())
}

fn scale(mut peerage: Peerage, agents: usize) -> Outcome<Value> {
    let (snapshot, caller) = (registry(agents), Caller::agent("shop", "agent-0"));
    let load = time(5, |_| peerage.load("team", &snapshot, None, 0))?;
    let page = time(501, |_| peerage.directory(&caller, &Page::default(), None, 0))?;
    let mut driver = unlimited(peerage, agents)?;
    let send =
        time(901, |round| driver.send(&caller, &format!("agent-{}", round + 1), "Please review."))?;
    Ok(json!({"load": load, "page": page, "send": send}))
}

/// The records of this many messages that have been read.
fn records(peerage: Peerage, count: usize) -> Outcome<Value> {
    let mut driver = unlimited(peerage, 2)?;
    for number in 1..=count {
        driver.send(&Caller::operator(), "agent-1", &format!("Message {number}"))?;
        if number % 20 == 0 {
            driver.call(
                &Caller::agent("shop", "agent-1"),
                &Request::Inbox { agent: None, mark_read: true },
            )?;
        }
    }
    let all = Range { start: String::new(), end: "\x7f".into(), limit: u32::MAX, reverse: false };
    Ok(driver.close().0.scan(&all)?.into_iter().map(|it| json!([it.key, it.value])).collect())
}

fn main() -> Outcome<()> {
    let (words, peerage): (Vec<_>, _) =
        (std::env::args().collect(), Peerage::new(&Component::bundled()?)?);
    let result = match (words.get(1).map(String::as_str), words.get(2)) {
        (Some("packet"), Some(path)) => packet(peerage, path)?,
        (Some("records"), Some(count)) => records(peerage, count.parse()?)?,
        (Some("scale"), Some(agents)) => scale(peerage, agents.parse()?)?,
        _ => scale(peerage, 10_000)?,
    };
    println!("{result}");
    Ok(())
}
