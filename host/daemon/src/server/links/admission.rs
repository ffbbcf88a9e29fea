//! Admitting a machine that brings a token, once.

use peerage_host::{Link, Member, Problem, Request};
use peerage_link::{Applicant, Node};

use super::node::LinkedGoal;
use crate::goals::LinkFile;

pub fn admit(node: &LinkedGoal, applicant: &Applicant) -> Result<(), Problem> {
    let LinkedGoal { home, goal, calls } = node;
    let withheld = |problem: Problem| {
        node.log(&problem.reason);
        let reason = "the machine that shares the goal cannot use its files; see its daemon's log";
        Problem::new("owner_failed", reason)
    };
    let _lock = home.lock_for_editing().map_err(withheld)?;
    let link = node.link()?;
    let mut file = LinkFile::of(home, &link).map_err(withheld)?.ok_or_else(unknown)?;
    let digest = applicant.secret.digest();
    let at = file.invitations.iter().position(|it| it.digest == digest).ok_or_else(unknown)?;
    let invitation = &file.invitations[at];
    let (id, name) = (applicant.node.clone(), invitation.machine.clone());
    let member = Member { id, name, key: applicant.key.to_string() };
    match invitation.used_by {
        // Its verdict was lost. Nothing is admitted again, so a replay cannot undo a revocation.
        Some(_) if is_member(&link, &member) => return Ok(()),
        Some(_) => return Err(refusal("token_used", "has been used")),
        None if !invitation.is_open() => return Err(refusal("token_expired", "has expired")),
        None => {}
    }

    // It is spent first: after a crash, a token that admitted nobody is better than one that works twice.
    let mut mark = |used_by| {
        file.invitations[at].used_by = used_by;
        file.write(home, goal).map_err(withheld)
    };
    mark(Some(applicant.key))?;
    let name = member.name.clone();
    let admitted = calls.call(Some(goal), Request::AdmitNode { member });
    admitted.map(|_| node.log(&format!("{name} has joined"))).or_else(|problem| {
        if problem.code != crate::wire::DAEMON_ENDING {
            mark(None)?;
        }
        Err(if problem.code.starts_with("store_") { withheld(problem) } else { problem })
    })
}

fn is_member(link: &Link, member: &Member) -> bool {
    link.nodes.iter().any(|it| it.member == *member && it.standing != "revoked")
}

fn unknown() -> Problem {
    refusal("token_invalid", "was withdrawn, or is not known")
}

fn refusal(code: &str, cause: &str) -> Problem {
    let advice = "run `peerage link invite NAME` again on the machine that shares the goal";
    Problem::new(code, format!("the token {cause}; {advice}"))
}
