//! The reader of peerage's own registry file. People edit it, so a slip is an error, never a guess.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::document::Document;
use super::field::{Field, Object};
use super::goal::{Draft, Goal, Grant, Members};
use super::names::{self, GOAL_RULE, Unfit};
use super::node::Node;
use super::text::shareable;
use super::work::{Item, Lease, Readiness, Time, UNRANKED, Work};
use crate::calendar;
use crate::wit::Problem;

const VERSION: i64 = 1;
pub(super) const FIELDS: [&str; 6] =
    ["version", "goal", "agents", "stewards", "delegations", "work"];
const WORK_FIELDS: [&str; 8] =
    ["id", "title", "status", "priority", "claimed_by", "updated_at", "blocker", "lease"];

pub(super) fn read(document: &Document) -> Result<Goal, Problem> {
    let root = Node::root(document);
    let object: Object = document.parse()?;
    check_version(root, &object)?;
    let [_, goal, agents, stewards, delegations, work] = root.members_of(&object, FIELDS)?;
    let id = goal_id(goal)?;

    let mut members = Members::new();
    agents.each(&mut |entry| {
        let [id, about] = agent_members(&entry)?;
        let about = about.optional_text()?.and_then(|about| shareable(&about, 240));
        match members.insert(agent_id(id)?, about) {
            Some(_) => Err(id.refuse("is listed twice; remove or rename one")),
            None => Ok(()),
        }
    })?;

    let (mut items, mut seen, mut leases_known) = (Vec::new(), Members::new(), false);
    work.each(&mut |entry| {
        let item = work_item(entry, &mut seen, items.len())?;
        leases_known |= item.work.as_ref().is_some_and(|work| work.lease.is_some());
        if !item.holder.is_empty() {
            items.push(Box::new(item));
        }
        Ok(())
    })?;

    let mut draft = Draft::new(members, items)?;
    draft.leases_known = leases_known;
    draft.rows.iter_mut().for_each(|row| row.lease_known = leases_known);
    add_grants(delegations, Grant::Delegate, &id, &mut draft.grants)?;
    add_grants(stewards, Grant::Steward, &id, &mut draft.grants)?;
    Ok(draft.finish(id.into_owned()))
}

/// Comes before all else, since a newer version's fields would look like slips.
fn check_version<'a>(root: Node<'_, 'a>, object: &Object<'a>) -> Result<(), Problem> {
    let found = object.0.iter().find(|(key, _)| key.trimmed().eq_ignore_ascii_case("version"));
    let Some(&(_, value)) = found else {
        root.members_of(object, FIELDS)?;
        return Err(root.fault("`version` is missing; add \"version\": 1"));
    };
    let node = root.member("version", value);
    match value.0.trim_matches('"').trim().trim_end_matches(".0").parse() {
        Ok(VERSION) => Ok(()),
        Ok(newer) if newer > VERSION => Err(Problem {
            code: "registry_version_unsupported".to_owned(),
            ..node.refuse("is newer than this peerage reads, which is 1; upgrade peerage")
        }),
        _ => Err(node.refuse("is not a version; write 1")),
    }
}

fn goal_id<'a>(node: Node<'_, 'a>) -> Result<Cow<'a, str>, Problem> {
    let id = node.text()?;
    if names::is_goal_id(&id) { Ok(id) } else { Err(node.refuse(&Unfit::Goal.predicate())) }
}

fn agent_id<'a>(node: Node<'_, 'a>) -> Result<Cow<'a, str>, Problem> {
    checked_agent_id(node, node.text()?)
}

fn checked_agent_id<'a>(node: Node, written: Cow<'a, str>) -> Result<Cow<'a, str>, Problem> {
    names::registrable_agent(written).map_err(|unfit| {
        let problem = node.refuse(&unfit.predicate());
        Problem { code: unfit.code().map_or(problem.code, str::to_owned), ..problem }
    })
}

/// The `id` and the `about` of an entry of `agents`.
fn agent_members<'p, 'a>(entry: &'p Node<'_, 'a>) -> Result<[Node<'p, 'a>; 2], Problem> {
    if entry.is_object() { entry.members(["id", "about"]) } else { Ok([*entry, entry.none()]) }
}

fn add_grants(
    list: Node,
    grant: Grant,
    own_goal: &str,
    grants: &mut FxHashMap<String, Grant>,
) -> Result<(), Problem> {
    list.each(&mut |entry| {
        grants.insert(holder(entry, own_goal)?, grant);
        Ok(())
    })
}

/// The `goal/agent` that an entry of `stewards` or `delegations` names.
fn holder(entry: Node, own_goal: &str) -> Result<String, Problem> {
    if entry.is_object() {
        let [goal, agent] = entry.members(["goal", "agent"])?;
        let goal = if goal.value.is_null() { own_goal.into() } else { goal_id(goal)? };
        return Ok(format!("{goal}/{}", agent_id(agent)?));
    }
    let written = entry.text()?;
    let (goal, agent) = written.split_once('/').unwrap_or((own_goal, &written));
    if !names::is_goal_id(goal.trim()) {
        return Err(entry.refuse(&format!("is not goal/agent: {GOAL_RULE}")));
    }
    Ok(format!("{}/{}", goal.trim(), checked_agent_id(entry, agent.trim().into())?))
}

/// Whom each entry of `agents`, `stewards` and `delegations` names, in the order written.
pub(super) fn names_listed(document: &Document, goal: &str) -> Result<[Vec<String>; 3], Problem> {
    let root = Node::root(document);
    let [_, _, agents, stewards, delegations, _] = root.members(FIELDS)?;
    let mut names: [Vec<String>; 3] = Default::default();
    agents.each(&mut |entry| {
        names[0].push(agent_id(agent_members(&entry)?[0])?.into());
        Ok(())
    })?;
    for (list, names) in [stewards, delegations].iter().zip(&mut names[1..]) {
        list.each(&mut |entry| holder(entry, goal).map(|name| names.push(name)))?;
    }
    Ok(names)
}

/// A value that names a goal, or one of its agents.
pub(super) struct Mention<'a> {
    pub value: Field<'a>,
    pub form: Form,
    pub goal: String,
    pub agent: Option<String>,
}

/// What of an address a value spells.
pub(super) enum Form {
    Goal,
    Agent,
    Both,
}

/// Every such value, in the order written.
pub(super) fn mentions<'a>(
    document: &Document<'a>,
    own: &str,
) -> Result<Vec<Mention<'a>>, Problem> {
    let root = Node::root(document);
    let [_, goal, agents, stewards, delegations, work] = root.members(FIELDS)?;
    let mut found =
        vec![Mention { value: goal.value, form: Form::Goal, goal: own.into(), agent: None }];
    let mut add = |value: Field<'a>, form, goal: &str, agent: &str| {
        found.push(Mention { value, form, goal: goal.into(), agent: Some(agent.into()) });
    };
    agents.each(&mut |entry| {
        let [id, _] = agent_members(&entry)?;
        agent_id(id).map(|agent| add(id.value, Form::Agent, own, &agent))
    })?;
    work.each(&mut |entry| {
        let [.., claimed_by, _, _, _] = entry.members(WORK_FIELDS)?;
        let holder = claimed_by.optional_text()?.and_then(names::agent_id);
        holder.inspect(|agent| add(claimed_by.value, Form::Agent, own, agent));
        Ok(())
    })?;
    for list in [stewards, delegations] {
        list.each(&mut |entry| {
            let address = holder(entry, own)?;
            let (goal, agent) = address.split_once('/').unwrap_or_default();
            if entry.is_object() {
                let parts =
                    entry.members(["goal", "agent"])?.into_iter().zip([Form::Goal, Form::Agent]);
                let written = parts.filter(|(part, _)| !part.value.is_null());
                written.for_each(|(part, form)| add(part.value, form, goal, agent));
            } else {
                let form = if entry.value.0.contains('/') { Form::Both } else { Form::Agent };
                add(entry.value, form, goal, agent);
            }
            Ok(())
        })?;
    }
    found.sort_by_key(|mention| mention.value.0.as_ptr());
    Ok(found)
}

/// An item that nobody has claimed comes back with an empty holder.
fn work_item<'a>(
    entry: Node<'_, 'a>,
    seen: &mut Members<'a>,
    position: usize,
) -> Result<Item<'a>, Problem> {
    let [id, title, status, priority, claimed_by, updated_at, blocker, lease] =
        entry.members(WORK_FIELDS)?;
    let key = if id.value.integer().is_some() { id.value.0.into() } else { id.text()? };
    if key.len() > 80 || key.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err(id.refuse("will not do: a work item's id is one word of at most 80 bytes"));
    }
    if seen.insert(key.clone(), None).is_some() {
        return Err(id.refuse("is listed twice; remove or rename one"));
    }
    let status = status.one_of(&["open", "blocked", "deferred", "done"])?.unwrap_or("open");
    let rank = rank(priority)?;
    let time = time(updated_at)?;
    let blocker = blocker.optional_text()?.and_then(|text| shareable(&text, 160));
    let holder = claimed_by.optional_text()?.map(|name| checked_agent_id(claimed_by, name));
    let needs_decision = blocker.is_some() && matches!(status, "open" | "blocked");
    Ok(Item {
        holder: holder.transpose()?.unwrap_or_default(),
        finished: status == "done",
        needs_decision,
        question: blocker.clone().filter(|_| needs_decision),
        readiness: match status {
            "open" if blocker.is_some() => Readiness::Blocker,
            "open" => Readiness::Runnable,
            "blocked" => Readiness::Blocked,
            _ => Readiness::Waiting,
        },
        selected: false,
        rank: rank.unwrap_or(UNRANKED),
        position: position as i64,
        observation_ref: None,
        delivery_ref: None,
        work: Some(Box::new(Work {
            id: key.to_string(),
            status: status.into(),
            priority: rank.map(|rank| format!("P{rank}")),
            title: title.optional_text()?.and_then(|title| shareable(&title, 96)),
            blocker,
            claimed: true,
            dated: time.is_some(),
            fresh_until: time.as_ref().map(Time::fresh_until),
            lease: read_lease(lease)?,
            ..Work::default()
        })),
        key,
        time,
    })
}

fn rank(node: Node) -> Result<Option<u8>, Problem> {
    match node.value.0.trim_matches('"').trim().as_bytes() {
        b"" | b"null" => Ok(None),
        [b'P' | b'p', digit @ b'0'..=b'4'] | [digit @ b'0'..=b'4'] => Ok(Some(digit - b'0')),
        _ => Err(node.refuse("is not a priority; write P0 (the most urgent) to P4")),
    }
}

fn time<'a>(node: Node<'_, 'a>) -> Result<Option<Time<'a>>, Problem> {
    let Some(written) = node.optional_text()? else { return Ok(None) };
    let time = calendar::parse(&written)
        .and_then(|at| Some(Time { at, spelling: calendar::spell(at.unix_timestamp())?.into() }));
    let advice = "is not a clear time; write the year first and give a zone: 2026-03-10T12:00:00Z";
    time.map(Some).ok_or_else(|| node.refuse(advice))
}

fn read_lease(node: Node) -> Result<Option<Lease>, Problem> {
    if node.value.is_null() {
        return Ok(None);
    }
    let [status, expired] =
        if node.is_object() { node.members(["status", "expired"])? } else { [node, node.none()] };
    let stated = expired.value.0.trim_matches('"').to_ascii_lowercase().parse().ok();
    if stated.is_none() && !expired.value.is_null() {
        return Err(expired.refuse("should be true or false"));
    }
    let status = shareable(&status.text()?.to_ascii_lowercase(), 40).unwrap_or_default();
    Ok(Some(Lease { status, expired: stated }))
}
