//! Being told by the kernel that a file has changed, so that nobody has to keep asking.

#[cfg(target_os = "linux")]
pub use self::inotify::Watcher;

/// What to be told of.
#[derive(Clone, Copy)]
pub enum Interest {
    /// It is moved or removed.
    Place,
    /// That, or a name in this folder comes or goes.
    Names,
    /// That, or it is written to.
    Content,
}

#[cfg(target_os = "linux")]
mod inotify {
    use std::os::fd::AsFd;
    use std::path::Path;
    use std::sync::mpsc::Sender;
    use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
    use std::thread;

    use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
    use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};

    use super::Interest;
    use crate::server::engine::Event;

    pub struct Watcher {
        inotify: Inotify,
        has_news: Mutex<bool>,
        events: Sender<Event>,
    }

    impl Watcher {
        /// Nothing if the system's limit on watchers is reached.
        pub fn start(events: Sender<Event>) -> Option<Arc<Self>> {
            let inotify = Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC).ok()?;
            let watcher = Arc::new(Self { inotify, has_news: Mutex::new(false), events });
            let shared = Arc::clone(&watcher);
            let listen = move || {
                loop {
                    let source = PollFd::new(shared.inotify.as_fd(), PollFlags::POLLIN);
                    let _ = poll(&mut [source], PollTimeout::NONE);
                    drop(shared.drain());
                }
            };
            thread::Builder::new().spawn(listen).ok().map(|_| watcher)
        }

        /// Says whether it is watched.
        pub fn watch(&self, path: &Path, interest: Interest) -> bool {
            let place = AddWatchFlags::IN_MOVE_SELF | AddWatchFlags::IN_DELETE_SELF;
            let names =
                AddWatchFlags::IN_CREATE | AddWatchFlags::IN_DELETE | AddWatchFlags::IN_MOVE;
            let content = AddWatchFlags::IN_MODIFY | AddWatchFlags::IN_ATTRIB;
            let flags = match interest {
                Interest::Place => place,
                Interest::Names => place | names,
                Interest::Content => place | names | content,
            };
            self.inotify.add_watch(path, flags).is_ok()
        }

        /// Whether anything has changed since the last call. It misses no change that is complete.
        pub fn take_news(&self) -> bool {
            std::mem::take(&mut *self.drain())
        }

        fn drain(&self) -> MutexGuard<'_, bool> {
            let mut has_news = self.has_news.lock().unwrap_or_else(PoisonError::into_inner);
            while self.inotify.read_events().is_ok() {
                *has_news = true;
                let _ = self.events.send(Event::FilesChanged);
            }
            has_news
        }
    }
}

/// Other systems have none, and there the daemon looks at each file for itself.
#[cfg(not(target_os = "linux"))]
pub enum Watcher {}

#[cfg(not(target_os = "linux"))]
impl Watcher {
    pub fn start(_: std::sync::mpsc::Sender<super::engine::Event>) -> Option<std::sync::Arc<Self>> {
        None
    }

    pub fn watch(&self, _: &std::path::Path, _: Interest) -> bool {
        match *self {}
    }

    pub fn take_news(&self) -> bool {
        match *self {}
    }
}
