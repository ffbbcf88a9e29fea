//! Joining a host to a daemon's goal, as that daemon's guest (docs/embedding.md#links).

mod carrier;
mod seats;

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use peerage_host::gateway::JoinOptions;
use peerage_host::gateway::protocol::ForHost;
use peerage_host::{Caller, Detail, Link, Member, Problem, Request};

use self::carrier::Carrier;
use self::seats::{Seat, Seats};
use super::host::Host;
use crate::client::Client;
use crate::home::Home;
use crate::server::log;

/// How long the goal may take to appear in a host that has been admitted.
const GOAL_PATIENCE: Duration = Duration::from_secs(60);
const GOAL_CHECK: Duration = Duration::from_millis(20);
const NOT_ADMITTED: &str = "link_not_admitted";
const REVOKED: &str = "link_revoked";
/// The codes which say that the daemon, or the goal's owner behind it, is only away.
const ABSENCES: [&str; 5] = [
    "daemon_unreachable",
    "daemon_not_started",
    "daemon_lost",
    "daemon_ending",
    "node_unreachable",
];

pub struct Joins {
    host: Host,
    seats: Seats,
    /// By goal. The lock also makes joining and leaving take turns.
    carriers: Mutex<HashMap<String, Carrier>>,
}

impl Joins {
    pub fn new(host: Host, folder: &Home) -> Self {
        Self { host, seats: Seats::of(folder), carriers: Mutex::default() }
    }

    /// Carries on with the links that an earlier gateway carried, if the host's store still has them.
    pub fn resume(&self) {
        let mut carriers = self.carriers();
        for seat in self.seats.all() {
            if !carriers.contains_key(&seat.goal)
                && self.link(&seat.goal).is_ok_and(|it| it.is_some())
            {
                match Carrier::start(&self.host, &seat) {
                    Ok(carrier) => drop(carriers.insert(seat.goal, carrier)),
                    Err(problem) => log::write(&problem.reason),
                }
            }
        }
    }

    /// Returns once the goal has appeared in the host.
    pub fn join(&self, options: &JoinOptions) -> Result<Link, Problem> {
        let mut carriers = self.carriers();
        let home = options.home.clone().map_or_else(Home::find, |it| Ok(Home::at(it)))?;
        let home = Home::at(std::path::absolute(home.path()).unwrap_or(home.path().to_owned()));
        let seat = match self.admit(&home, options, &mut carriers) {
            Err(problem) if ABSENCES.contains(&problem.code.as_str()) => {
                self.earlier_seat(&home, options).ok_or(problem)?
            }
            admitted => admitted?,
        };
        self.seats.put(&seat)?;
        let carrier = Carrier::start(&self.host, &seat)?;
        let link = self.await_goal(&seat.goal, &carrier)?;
        carriers.insert(seat.goal, carrier);
        Ok(link)
    }

    /// Gives the details of `leave-link`.
    pub fn leave(&self, goal: &str) -> Result<Vec<Detail>, Problem> {
        let mut carriers = self.carriers();
        if let Some(seat) = self.seats.all().into_iter().find(|it| it.goal == goal) {
            // What waits here can be handed back only to a daemon that runs.
            let _ = daemon_at(Home::at(seat.home), None).caller_info();
            self.host.query::<Vec<Link>>(Request::ListLinks { probe: true })?;
        }
        let details = self.host.perform(Request::LeaveLink { goal: goal.to_owned() })?;
        carriers.remove(goal).inspect(|carrier| carrier.end(carrier::left(goal)));
        self.seats.remove(goal).map(|()| details)
    }

    /// Has the daemon admit the host, and the host take the daemon for its way to the goal.
    fn admit(
        &self,
        home: &Home,
        options: &JoinOptions,
        carriers: &mut HashMap<String, Carrier>,
    ) -> Result<Seat, Problem> {
        if home.is_hosts() {
            let path = home.path().display();
            let reason = format!("{path} is an embedding host's folder; give a daemon's `home`");
            return Err(Problem::new("invalid_argument", reason));
        }
        let daemon = daemon_at(home.clone(), options.goal.clone());
        let goal = daemon.as_operator()?.goal?;
        let daemon = daemon.for_goal(&goal);
        let via: String = daemon.query(Request::Introduce)?;
        self.check_free(&goal, &via)?;

        let guest: String = self.host.query(Request::Introduce)?;
        let member = Member { id: guest.clone(), name: options.name.clone(), key: String::new() };
        let link: Link = daemon.query(Request::AdmitGuest { member, own_name: machine_name() })?;
        let owner = link.nodes.into_iter().map(|it| it.member).find(|it| it.id == link.owner);
        let owner = owner.ok_or_else(crate::client::unexpected_answer)?;
        // It could take a passing state of the link for its end.
        carriers.remove(&goal);
        if self.link(&goal)?.is_some_and(|it| it.owner != owner.id) {
            self.host.perform(Request::LeaveLink { goal: goal.clone() })?;
        }
        let join = Request::JoinGoal { goal: goal.clone(), owner, via: Some(via.clone()) };
        self.host.query::<Link>(join)?;
        Ok(Seat { goal, home: home.path().to_owned(), daemon: via, guest })
    }

    /// Before the daemon is changed, so that a refused host leaves no trace there.
    fn check_free(&self, goal: &str, daemon: &str) -> Result<(), Problem> {
        let goals = self.host.ask(&ForHost::Goals { caller: Caller::operator() });
        let is_loaded = goals.answer::<Vec<String>>()?.iter().any(|it| it == goal);
        let is_replaceable = |link: &Link| {
            link.trouble.as_ref().is_some_and(|it| [NOT_ADMITTED, REVOKED].contains(&&*it.code))
                || link
                    .nodes
                    .iter()
                    .any(|it| it.member.id == link.node && it.via.as_deref() == Some(daemon))
        };
        let reason = match self.link(goal)? {
            Some(link) if !is_replaceable(&link) => {
                format!("this host has the goal {goal} from another link; leave that one first")
            }
            None if is_loaded => format!(
                "this host has loaded a registry for the goal {goal}, which a host that joins gets \
                 from the daemon; load none for it"
            ),
            _ => return Ok(()),
        };
        Err(Problem::new("goal_conflict", reason).with("goal", goal))
    }

    /// The one seat that fits, if the host's store has its goal.
    fn earlier_seat(&self, home: &Home, options: &JoinOptions) -> Option<Seat> {
        let mut seats = self.seats.all();
        seats.retain(|seat| {
            seat.home == home.path()
                && options.goal.as_ref().is_none_or(|goal| *goal == seat.goal)
                && self.link(&seat.goal).ok().flatten().is_some_and(|it| it.trouble.is_none())
        });
        seats.pop().filter(|_| seats.is_empty())
    }

    fn await_goal(&self, goal: &str, carrier: &Carrier) -> Result<Link, Problem> {
        let began = Instant::now();
        loop {
            carrier.cause_of_end().map_or(Ok(()), Err)?;
            let link = self.link(goal)?.ok_or_else(|| carrier::left(goal))?;
            match link.trouble {
                None => return Ok(link),
                Some(it) if it.code == NOT_ADMITTED && began.elapsed() < GOAL_PATIENCE => {}
                Some(problem) => return Err(problem),
            }
            thread::sleep(GOAL_CHECK);
        }
    }

    fn link(&self, goal: &str) -> Result<Option<Link>, Problem> {
        self.host.query(Request::ListLinks { probe: false }).map(|links| link_of(links, goal))
    }

    fn carriers(&self) -> MutexGuard<'_, HashMap<String, Carrier>> {
        self.carriers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn link_of(links: Vec<Link>, goal: &str) -> Option<Link> {
    links.into_iter().find(|link| link.goal == goal)
}

fn daemon_at(home: Home, goal: Option<String>) -> Client {
    Client { shows_progress: false, ..Client::new(home, goal) }
}

/// What the daemon is called on a link that is made for its guest.
fn machine_name() -> String {
    let system = nix::sys::utsname::uname();
    node_name(&system.map(|it| it.nodename().to_string_lossy().into_owned()).unwrap_or_default())
}

fn node_name(host_name: &str) -> String {
    let valid = |it: char| if it.is_ascii_alphanumeric() || it == '_' { it } else { '-' };
    let name: String = host_name.chars().take_while(|it| *it != '.').take(63).map(valid).collect();
    if name.is_empty() { "daemon".to_owned() } else { name }
}

#[cfg(test)]
mod tests {
    use super::node_name;

    #[test]
    fn any_host_name_gives_a_valid_name() {
        assert_eq!(node_name("Büro 2.local"), "B-ro-2");
        assert_eq!(node_name(""), "daemon");
        assert_eq!(node_name(&"a".repeat(80)).len(), 63);
    }
}
