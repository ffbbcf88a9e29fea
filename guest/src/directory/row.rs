//! One row of a packet.

use super::json::Json;
use super::live::{LiveRow, Stopped};
use crate::redact::plain;
use crate::registry::{ClaimAge, Routes, Row, Work};
use crate::wit::{ExitStatus, Liveness, Presence};

pub fn write(json: &mut Json, row: &Row, live: &LiveRow, now_seconds: i64) {
    json.text("agent_id", &row.id);
    json.literal(if row.registered {
        r#""registered":true,"agent_model":"peer_v1""#
    } else {
        r#""registered":false,"agent_model":"unregistered""#
    });
    if row.registered && !row.is_addressable() {
        json.flag("addressable", false);
    }
    json.optional("about", row.about.as_deref());
    match &row.work {
        Some(work) => json.object("work", |json| write_work(json, work, &row.id, now_seconds)),
        None => json.nullable("work", None),
    }
    json.optional("decision", row.decision.as_deref());
    if let Some(reference) = &row.observation_ref {
        json.texts("observation_refs", &[reference]);
    }
    if let Some(reference) = &row.delivery_ref {
        json.texts("delivery_refs", &[reference]);
    }
    json.object("peer_route", |json| write_routes(json, &row.routes, &row.id));
    write_live(json, live);
}

fn write_work(json: &mut Json, work: &Work, holder: &str, now_seconds: i64) {
    json.text("todo_id", &work.id);
    json.text("todo_status", &work.status);
    json.optional("task_class", work.class.as_deref());
    json.optional("action_kind", work.action.as_deref());
    json.optional("priority", work.priority.as_deref());
    json.flag("claimed", work.claimed);
    json.optional("claimed_by", work.claimed.then_some(holder));
    json.literal(match work.claim_age(now_seconds) {
        ClaimAge::Fresh => r#""claim_age_state":"fresh""#,
        ClaimAge::SuspectedStale => r#""claim_age_state":"suspected_stale""#,
        ClaimAge::Unknown => r#""claim_age_state":"unknown""#,
    });
    json.optional("last_activity_at", work.last_activity.as_deref());
    json.optional("title", work.title.as_deref());
    json.optional("blocker", work.blocker.as_deref());
    if let Some(lease) = &work.lease {
        json.text("lease_status", &lease.status);
        if let Some(expired) = lease.expired {
            json.flag("lease_expired", expired);
        }
    }
}

fn write_routes(json: &mut Json, routes: &Routes, agent: &str) {
    json.literal(r#""schema_version":"loopx_agent_binding_route_v0""#);
    json.text("agent_id", agent);
    json.literal(match routes.count {
        0 => r#""outcome":"no_candidate""#,
        1 => r#""outcome":"single_candidate""#,
        _ => r#""outcome":"multiple_candidates""#,
    });
    json.flag("address_shared", routes.shared);
    json.count("candidate_count", routes.count);
    json.literal(
        r#""scope":"goals_supplied","provenance":"run_history.goals[].coordination.thread_agent_bindings""#,
    );
    json.list("candidates", &routes.shown, |json, (thread, surface)| {
        json.object("", |json| {
            json.text("thread_id", thread);
            json.text("host_surface", surface);
        });
    });
    if routes.withheld > 0 {
        json.count("withheld_candidate_count", routes.withheld);
    }
}

fn write_live(json: &mut Json, live: &LiveRow) {
    json.optional("machine", live.machine.as_deref());
    if live.is_remote {
        json.flag("remote", true);
    }
    if !live.also_on.is_empty() {
        json.list("also_on", &live.also_on, |json, machine| json.text("", machine));
    }
    json.optional("kind", live.kind.as_deref().map(plain).as_deref());
    json.optional("folder", live.folder.as_deref().map(plain).as_deref());
    if let Some(presence) = &live.presence {
        json.object("presence", |json| write_presence(json, presence));
        json.list("observation_limits", &presence.observation_limits, |json, limit| {
            json.text("", &plain(limit));
        });
    }
    if let Some(since_ms) = live.state_since_ms {
        json.time("state_since", since_ms);
    }
    json.optional("dialog", live.dialog.as_deref());
    if let Some(request) = &live.request {
        json.object("request", |json| {
            json.text("message_id", &request.message_id);
            json.text("from", &request.from);
            json.text("text", &request.text);
        });
    }
    if let Some(stopped) = &live.stopped {
        json.object("stopped", |json| write_stopped(json, stopped));
    }
    if live.draft {
        json.flag("draft", true);
    }
    if live.waiting > 0 || live.unconfirmed > 0 || live.held_reason.is_some() {
        json.object("messages", |json| {
            json.count("waiting", live.waiting as usize);
            json.nullable("held_reason", live.held_reason.as_deref());
            json.count("unconfirmed", live.unconfirmed as usize);
        });
    }
}

fn write_stopped(json: &mut Json, stopped: &Stopped) {
    json.time("at", stopped.at_ms);
    json.text("how", &stopped.how);
    json.flag("crashed", stopped.is_crash);
    match stopped.status {
        Some(ExitStatus::Code(code)) => json.integer("exit_code", code.into()),
        Some(ExitStatus::Signal(signal)) => json.integer("signal", signal.into()),
        None => {}
    }
    json.optional("kind", stopped.kind.as_deref().map(plain).as_deref());
    json.optional("folder", stopped.folder.as_deref().map(plain).as_deref());
}

fn write_presence(json: &mut Json, presence: &Presence) {
    json.text("provider", &plain(&presence.provider));
    json.text("provider_session_ref", &plain(&presence.provider_session_ref));
    json.text(
        "liveness",
        match presence.liveness {
            Liveness::Working => "working",
            Liveness::Blocked => "blocked",
            Liveness::Idle => "idle",
            Liveness::Done => "done",
            Liveness::Unreachable => "unreachable",
            Liveness::Unknown => "unknown",
        },
    );
    json.time("observed_at", presence.observed_at_ms);
    json.text("basis", &plain(&presence.basis));
}
