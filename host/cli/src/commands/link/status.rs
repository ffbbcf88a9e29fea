//! `link status`, and what `doctor` says of links.

use peerage_daemon::goals::{Invitation, LinkFile};
use peerage_host::{Link, LinkNode, Problem, Request};
use peerage_link::Condition;
use serde_json::{Value, json};

use crate::client::Client;
use crate::commands::links;
use crate::report::Report;
use crate::show::{self, BAD, Cell, FAINT, GOOD, PLAIN, STRONG, Table, WARN, counted, paint, safe};

/// All that is known of one link.
pub struct Status {
    link: Link,
    /// None for one that has only guests, or is revoked.
    condition: Option<Condition>,
    file: Option<LinkFile>,
}

/// What `doctor` lists for one link.
pub struct Findings {
    pub summary: String,
    /// Each keeps the link from carrying messages.
    pub faults: Vec<Problem>,
    pub notes: Vec<Problem>,
}

pub fn status(client: &Client) -> Result<Report, Problem> {
    let mut all = Status::of_all(client)?;
    if client.caller.goal.is_some() {
        let goal = client.caller_info()?.goal.ok().or(client.caller.goal.clone());
        all.retain(|it| Some(&it.link.goal) == goal.as_ref());
    }
    let text = match all.is_empty() {
        true => format!("There is no link; {}.", super::HOW_TO_LINK),
        false => all.iter().map(Status::text).collect::<Vec<_>>().join("\n"),
    };
    Ok(Report::new(json!({"links": all.iter().map(Status::document).collect::<Vec<_>>()}), text))
}

pub fn findings(client: &Client) -> Result<Vec<Findings>, Problem> {
    let of =
        |it: &Status| Findings { summary: it.summary(), faults: it.faults(), notes: it.notes() };
    Ok(Status::of_all(client)?.iter().map(of).collect())
}

impl Status {
    fn of_all(client: &Client) -> Result<Vec<Self>, Problem> {
        // This starts any carrier whose file has changed, and the probe gives it time to connect.
        links::conditions(client)?;
        let all: Vec<Link> = client.query(Request::ListLinks { probe: true })?;
        let mut conditions = links::conditions(client)?;
        let status = |link: Link| Self {
            condition: conditions.remove(&link.goal),
            file: LinkFile::of(&client.home, &link).ok().flatten(),
            link,
        };
        Ok(all.into_iter().map(status).collect())
    }

    fn url(&self) -> Option<String> {
        self.file.as_ref().map(|file| file.membership.server.name())
    }

    fn invitations(&self) -> impl Iterator<Item = &Invitation> {
        self.file.iter().flat_map(|file| &file.invitations).filter(|it| it.is_open())
    }

    fn count(&self, of: impl Fn(&Condition) -> u64) -> u64 {
        self.condition.as_ref().map_or(0, of)
    }

    fn bad_frames(&self) -> u64 {
        self.count(|it| it.bad_frames) + self.link.nodes.iter().map(|it| it.bad_frames).sum::<u64>()
    }

    fn summary(&self) -> String {
        let (link, name) = (&self.link, |id| links::name(&self.link, id));
        let through = self.url().map(|url| format!(" through {url}")).unwrap_or_default();
        match link.owner == link.node {
            true => {
                format!("{} is shared by this machine, {}{through}", link.goal, name(&link.node))
            }
            false => format!("{} is shared by {}{through}", link.goal, name(&link.owner)),
        }
    }

    fn faults(&self) -> Vec<Problem> {
        let is_elsewhere = |it: &&LinkNode| {
            it.via.is_none() && it.member.id != self.link.node && it.standing != "revoked"
        };
        let carriage = match &self.condition {
            Some(Condition { is_connected: true, .. }) => None,
            Some(condition) => condition.trouble.clone().or_else(|| {
                let reason = "the NATS server has not answered yet; check that it can be reached";
                Some(Problem::new("server_unreachable", reason))
            }),
            None if self.file.is_some() => None,
            None => self.link.nodes.iter().find(is_elsewhere).map(|_| {
                let reason = "this machine's key, in `links` in its home, is gone; restore it, or \
                              run `peerage link leave` and link again";
                Problem::new("link_key_missing", reason)
            }),
        };
        carriage.into_iter().chain(self.link.trouble.clone()).collect()
    }

    fn notes(&self) -> Vec<Problem> {
        let absent =
            self.link.nodes.iter().filter(|it| it.standing != "revoked").filter_map(|it| {
                let (name, why) = (&it.member.name, it.explanation.as_ref()?);
                let reason =
                    if why.contains(name) { why.clone() } else { format!("{name}: {why}") };
                Some(Problem::new(&it.standing, reason))
            });
        let mailbox = self.condition.iter().filter(|it| it.is_connected);
        let mailbox = mailbox.filter_map(|it| it.mailbox_trouble.clone());
        let bad = Some(self.bad_frames()).filter(|count| *count > 0).map(|count| {
            let frames = counted(count as usize, "bad frame");
            let advice = "check who else may publish on the server's subjects `peerage.>`";
            Problem::new("bad_frames", format!("{frames} came, to no effect; {advice}"))
        });
        absent.chain(mailbox).chain(bad).collect()
    }

    fn document(&self) -> Value {
        let link = &self.link;
        let machine = |it: &LinkNode| {
            json!({
                "name": it.member.name,
                "standing": it.standing,
                "explanation": it.explanation,
                "guest_of": it.via.as_ref().map(|id| links::name(link, id)),
                "key": it.member.key,
                "heard_ms_ago": it.heard_ms_ago,
                "agents": it.agents,
                "unacknowledged": it.unacknowledged,
                "bad_frames": it.bad_frames,
            })
        };
        let invitation = |it: &Invitation| json!({"machine": it.machine, "expires_at": show::time(it.expires_at_ms)});
        let problems = |all: Vec<Problem>| -> Vec<Value> {
            all.iter().map(|it| json!({"code": it.code, "reason": it.reason})).collect()
        };
        json!({
            "goal_id": link.goal,
            "machine": links::node(link, &link.node).map(|it| &it.member.name),
            "owner": links::name(link, &link.owner),
            "url": self.url(),
            "connected": self.condition.as_ref().map(|it| it.is_connected),
            "faults": problems(self.faults()),
            "notes": problems(self.notes()),
            "machines": link.nodes.iter().map(machine).collect::<Vec<_>>(),
            "invitations": self.invitations().map(invitation).collect::<Vec<_>>(),
            "bad_frames": self.bad_frames(),
            "stray_frames": link.stray_frames + self.count(|it| it.stray_frames),
            "frames_sent": self.count(|it| it.frames_sent),
            "frames_received": self.count(|it| it.frames_received),
            "bytes_sent": self.count(|it| it.bytes_sent),
            "bytes_received": self.count(|it| it.bytes_received),
        })
    }

    fn text(&self) -> String {
        let mut table = Table::new(&["MACHINE", "STANDING", "HEARD", "WAITING", "AGENTS"], &[4]);
        for node in &self.link.nodes {
            let guest =
                node.via.as_ref().map(|id| format!(" (on {})", links::name(&self.link, id)));
            let heard = node.heard_ms_ago.filter(|_| node.standing != "this");
            let now = jiff::Timestamp::now().as_millisecond();
            let heard = heard.map(|ago| show::age(now.saturating_sub_unsigned(ago)) + " ago");
            let style = match node.standing.as_str() {
                "this" | "reachable" => GOOD,
                "revoked" => FAINT,
                _ => WARN,
            };
            table.push(vec![
                Cell::new(node.member.name.clone() + &guest.unwrap_or_default(), STRONG),
                Cell::new(&node.standing, style),
                Cell::new(heard.unwrap_or_default(), FAINT),
                Cell::new(node.unacknowledged.to_string(), PLAIN),
                Cell::new(node.agents.join(", "), PLAIN),
            ]);
        }
        let mut text = safe(&self.summary()) + "\n" + &table.render();
        for Invitation { machine, expires_at_ms, .. } in self.invitations() {
            let until = show::time(*expires_at_ms).unwrap_or_default();
            text += &(paint(FAINT, safe(&format!("{machine} is invited until {until}"))) + "\n");
        }
        for (style, problems) in [(BAD, self.faults()), (WARN, self.notes())] {
            text.extend(problems.iter().map(|it| paint(style, safe(&it.reason)) + "\n"));
        }
        text
    }
}
