//! Where peerage keeps its state.

use std::fs::{self, DirBuilder, File, Permissions};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};
use std::{env, io, thread};

use nix::fcntl::OFlag;
use nix::unistd::geteuid;
use peerage_host::Problem;
use peerage_providers::process::embedded;
use sha2::{Digest, Sha256};

use crate::files;

pub const VARIABLE: &str = "PEERAGE_HOME";

/// macOS allows 104 bytes for a socket's path, and Linux 108. The rest is for its name.
const MAX_SOCKET_FOLDER_BYTES: usize = 84;
/// How long any one command may keep the others from editing.
const EDIT_TIMEOUT: Duration = Duration::from_secs(5);
const EDIT_RETRY: Duration = Duration::from_millis(5);

#[derive(Debug, Clone)]
pub struct Home(PathBuf);

impl Home {
    /// `PEERAGE_HOME`, or the folder of the host that this process runs under, or `peerage` in
    /// the XDG state folder.
    pub fn find() -> Result<Self, Problem> {
        let given = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let state = || given("XDG_STATE_HOME").or(Some(env::home_dir()?.join(".local/state")));
        let path = given(VARIABLE).or_else(|| embedded::own_host().map(PathBuf::from));
        let path = path.or_else(|| Some(state()?.join("peerage")));
        let path = path.and_then(|path| std::path::absolute(path).ok()).ok_or_else(|| {
            Problem::new("no_home", "no home folder is known; set PEERAGE_HOME to a folder")
        })?;
        Ok(Self(path))
    }

    pub fn at(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Our own registries, one for each goal.
    pub fn goals(&self) -> PathBuf {
        self.0.join("goals")
    }

    /// For each goal, its folder and where its registry comes from.
    pub fn origins(&self) -> PathBuf {
        self.0.join("origins")
    }

    /// For each goal that is linked to other machines, this one's key and credentials.
    pub fn links(&self) -> PathBuf {
        self.0.join("links")
    }

    /// The last good snapshot of each goal, and copies of the settings, profiles and origins.
    pub fn copies(&self) -> PathBuf {
        self.0.join("copies")
    }

    /// Where the last good copy of a file of the home is kept.
    pub fn copy_of(&self, path: &Path) -> PathBuf {
        self.copies().join(path.strip_prefix(&self.0).unwrap_or(Path::new("outside")))
    }

    pub fn profiles(&self) -> PathBuf {
        self.0.join("profiles")
    }

    /// What `run` hands to agents at their launch.
    pub fn launch_files(&self) -> PathBuf {
        self.0.join("launch")
    }

    pub fn settings(&self) -> PathBuf {
        self.0.join("settings.toml")
    }

    pub fn store(&self) -> PathBuf {
        self.0.join("messages.db")
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("daemon.log")
    }

    pub fn daemon_lock(&self) -> PathBuf {
        self.0.join("daemon.lock")
    }

    pub fn host_lock(&self) -> PathBuf {
        self.0.join("host.lock")
    }

    /// Whether this is an embedding host's folder, where a gateway listens and no daemon may.
    pub fn is_hosts(&self) -> bool {
        self.host_lock().exists() || env::var_os(embedded::VARIABLE).is_some_and(|it| it == self.0)
    }

    pub fn host_not_running(&self) -> Problem {
        let reason = format!(
            "the program that embeds peerage at {} is not running; try again once it is back",
            self.0.display()
        );
        Problem::new("host_not_running", reason)
    }

    pub fn daemon_socket(&self) -> PathBuf {
        self.sockets().join("daemon.sock")
    }

    /// Every spelling of one home gives the same folder, whatever the caller's `TMPDIR`.
    pub fn sockets(&self) -> PathBuf {
        let home = fs::canonicalize(&self.0).unwrap_or_else(|_| self.0.clone());
        let inside = home.join("run");
        if inside.as_os_str().len() <= MAX_SOCKET_FOLDER_BYTES {
            return inside;
        }
        let digest = format!("{:x}", Sha256::digest(home.as_os_str().as_encoded_bytes()));
        PathBuf::from(format!("/tmp/peerage-{}-{}", geteuid(), &digest[..24]))
    }

    /// Makes the home and its folder for sockets, which only this user may enter.
    pub fn prepare(&self) -> Result<(), Problem> {
        let make = |folder: &Path| DirBuilder::new().recursive(true).mode(0o700).create(folder);
        make(&self.0).map_err(|error| files::unwritable(&self.0, &error))?;
        // People copy files into it. If something else has its name, the daemon says so.
        let _ = make(&self.profiles());
        self.prepare_sockets()
    }

    pub fn prepare_sockets(&self) -> Result<(), Problem> {
        let sockets = self.sockets();
        let close = || {
            match DirBuilder::new().mode(0o700).create(&sockets) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
            let found = fs::symlink_metadata(&sockets)?;
            if !found.is_dir() || found.uid() != geteuid().as_raw() {
                return Err(io::Error::other("it is not a folder of this user"));
            }
            fs::set_permissions(&sockets, Permissions::from_mode(0o700))
        };
        close().map_err(|error| files::unwritable(&sockets, &error))
    }

    /// Keeps other commands from editing goals until the result is dropped.
    pub fn lock_for_editing(&self) -> Result<File, Problem> {
        let path = self.0.join("edit.lock");
        let failed = |error| files::unwritable(&path, &error);
        let file = open_lock(&path).map_err(failed)?;
        let (mut taken_at, mut waiting_since) = (None, Instant::now());
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(fs::TryLockError::Error(error)) => return Err(failed(error)),
                Err(fs::TryLockError::WouldBlock) => thread::sleep(EDIT_RETRY),
            }
            // Each holder dates the file, so a long queue that moves is not taken for a stuck one.
            let dated = file.metadata().and_then(|found| found.modified()).ok();
            if dated != taken_at {
                (taken_at, waiting_since) = (dated, Instant::now());
            } else if waiting_since.elapsed() > EDIT_TIMEOUT {
                let reason = format!(
                    "another command has held {} for {} s; end it, or try again when it is done",
                    path.display(),
                    EDIT_TIMEOUT.as_secs()
                );
                return Err(Problem::new("edit_locked", reason));
            }
        }
        let _ = file.set_modified(SystemTime::now());
        Ok(file)
    }
}

pub fn open_lock(path: &Path) -> io::Result<File> {
    files::open_regular(path, File::options().append(true).create(true), OFlag::O_NOFOLLOW)
}
