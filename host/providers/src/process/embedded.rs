//! Knowing the processes under an embedding host's agent, which has no keeper above it.
//!
//! They carry two marks: a variable, and on Linux a limit that every descendant inherits whatever
//! becomes of its environment, its parents and its host.

use super::{inherited, variable};

/// The folder of the host whose agent this is.
pub const VARIABLE: &str = "PEERAGE_HOST";

/// A hard limit on file locks. Linux has not enforced that limit since 2.4.25, so it restricts nothing.
#[cfg(target_os = "linux")]
const LOCKS: u32 = u32::from_be_bytes(*b"peer");

/// Marks this process and all that it starts, for good.
pub fn mark_self() -> std::io::Result<()> {
    #[cfg(target_os = "linux")]
    {
        use nix::sys::resource::{Resource, setrlimit};
        setrlimit(Resource::RLIMIT_LOCKS, LOCKS.into(), LOCKS.into())?;
    }
    Ok(())
}

/// The folder of the host that this process runs under, even if it was started with no variables.
pub fn own_host() -> Option<String> {
    inherited(std::process::id(), VARIABLE)
}

/// `chain` is the process and its ancestors.
pub(super) fn is_marked(pid: u32, mut chain: impl Iterator<Item = u32>) -> bool {
    #[cfg(target_os = "linux")]
    if super::system::lock_limit(pid) == Some(LOCKS.into()) {
        return true;
    }
    let has_variable = |pid| variable(pid, VARIABLE).is_some_and(|it| !it.is_empty());
    has_variable(pid) || chain.any(has_variable)
}
