//! The branch that a folder is on, read from its files: a listing starts no process for each agent.

use std::path::Path;
use std::process::{Command, Stdio};

use peerage_daemon::project::{first_line, git_folder};

const SHORT_HASH: usize = 7;
/// What `HEAD` names in a repository that keeps its references in a reftable.
const PLACEHOLDER: &str = ".invalid";

/// Its name, or `detached at COMMIT`.
pub fn branch(folder: &str) -> Option<String> {
    let folder = Some(Path::new(folder)).filter(|it| it.is_absolute())?;
    let head = first_line(&folder.ancestors().find_map(git_folder)?.join("HEAD"))?;
    let Some(reference) = head.strip_prefix("ref:").map(str::trim) else {
        return detached(&head);
    };
    match reference.strip_prefix("refs/heads/").unwrap_or(reference) {
        PLACEHOLDER => git(folder, &["symbolic-ref", "--short", "--quiet", "HEAD"])
            .or_else(|| detached(&git(folder, &["rev-parse", "HEAD"])?)),
        name => Some(name.to_owned()),
    }
}

fn detached(commit: &str) -> Option<String> {
    let short =
        commit.get(..SHORT_HASH).filter(|it| it.bytes().all(|it| it.is_ascii_hexdigit()))?;
    Some(format!("detached at {short}"))
}

fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new("git");
    command.args(arguments).current_dir(folder).env_remove("GIT_DIR").stdin(Stdio::null());
    let output = command.output().ok().filter(|it| it.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
