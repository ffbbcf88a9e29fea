//! A git worktree of an agent's own.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use peerage_host::Problem;

fn failed(cause: &str) -> Problem {
    Problem::new("worktree_failed", format!("no worktree could be made: {cause}"))
}

fn git<W: AsRef<OsStr>>(folder: &Path, words: &[W]) -> Result<Vec<u8>, Problem> {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder).args(words).stdin(Stdio::null());
    let output = command.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").output();
    let output =
        output.map_err(|error| failed(&format!("git cannot be run ({error}); install it")))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => {
            let errors = String::from_utf8_lossy(&output.stderr);
            Err(failed(&format!("git says: {}", errors.trim().replace('\n', " "))))
        }
    }
}

/// Refuses a folder that no worktree can be made from.
pub fn check(folder: &Path) -> Result<(), Problem> {
    let lacks = |what: &str, advice: &str| {
        failed(&format!("{} {what}; {advice}, or leave --worktree out", folder.display()))
    };
    git(folder, &["--version"])?;
    git(folder, &["rev-parse", "--git-dir"])
        .map_err(|_| lacks("is in no git repository", "go to one"))?;
    git(folder, &["rev-parse", "--verify", "HEAD"])
        .map_err(|_| lacks("has no commit yet", "make one"))
        .map(drop)
}

/// The counterpart of `folder` in the agent's worktree, which is made if it is not there.
///
/// That is `REPOSITORY.worktrees/AGENT`, beside the main one, on the branch `peerage/AGENT`.
pub fn enter(folder: &Path, agent: &str) -> Result<PathBuf, Problem> {
    let name = agent.replace(':', "-");
    let (branch, listing) =
        (format!("peerage/{name}"), git(folder, &["worktree", "list", "--porcelain"])?);
    let reference = format!("refs/heads/{branch}");
    let mut known: Vec<(&Path, bool)> = Vec::new();
    for line in listing.split(|&byte| byte == b'\n') {
        if let Some(path) = line.strip_prefix(b"worktree ") {
            known.push((Path::new(OsStr::from_bytes(path)), false));
        } else if let Some((_, has_branch)) = known.last_mut() {
            *has_branch |= line.strip_prefix(b"branch ") == Some(reference.as_bytes());
        }
    }
    let (main, _) =
        known.first().ok_or_else(|| failed("git lists none; see `git worktree list`"))?;
    let mut beside = main.as_os_str().to_owned();
    beside.push(".worktrees");
    let usual = Path::new(&beside).join(&name);
    // The agent may have changed to another branch there, or the person moved it.
    let own = known.iter().find(|it| it.0 == usual).or(known.iter().skip(1).find(|it| it.1));
    let root = own.map_or(usual.as_path(), |it| it.0);
    if own.is_none() || !root.is_dir() {
        let has_branch = git(folder, &["rev-parse", "--verify", &reference]).is_ok();
        let mut words: Vec<&OsStr> = ["worktree", "add", "--quiet"].map(OsStr::new).into();
        // Git still lists one whose folder was removed.
        words.extend(own.map(|_| OsStr::new("--force")));
        match has_branch {
            true => words.extend([root.as_os_str(), branch.as_ref()]),
            false => words.extend(["-b".as_ref(), branch.as_ref(), root.as_os_str()]),
        }
        git(folder, &words)?;
    }
    let mut below = git(folder, &["rev-parse", "--show-prefix"])?;
    below.pop();
    let inside: PathBuf = root.join(OsString::from_vec(below)).components().collect();
    Ok(if inside.is_dir() { inside } else { root.to_owned() })
}
