//! What tasks wait on one another with. Both wake in order, so that every host sees the same steps.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use futures_channel::oneshot::{self, Receiver, Sender};

/// Wakes every task that listens. Dropping it does so too.
#[derive(Default)]
pub struct Notify(RefCell<Vec<Sender<()>>>);

impl Notify {
    /// Ends at the next `notify`. It listens from this call on, not from its first poll.
    pub fn listen(&self) -> Receiver<()> {
        let (sender, receiver) = oneshot::channel();
        let mut listeners = self.0.borrow_mut();
        if listeners.len() == listeners.capacity() {
            listeners.retain(|listener| !listener.is_canceled());
        }
        listeners.push(sender);
        receiver
    }

    pub fn notify(&self) {
        self.0.borrow_mut().clear();
    }
}

/// A lock that is handed on in the order in which it was asked for.
#[derive(Clone, Default)]
pub struct Mutex {
    /// Absent while nobody holds the lock.
    waiters: Rc<RefCell<Option<VecDeque<Sender<Guard>>>>>,
}

/// The lock is held until this is dropped.
pub struct Guard(Mutex);

impl Mutex {
    pub async fn lock(&self) -> Guard {
        let (sender, receiver) = oneshot::channel();
        match &mut *self.waiters.borrow_mut() {
            Some(waiters) => waiters.push_back(sender),
            free => {
                *free = Some(VecDeque::new());
                return Guard(self.clone());
            }
        }
        match receiver.await {
            Ok(guard) => guard,
            // A sender is dropped unused only after its receiver.
            Err(_) => std::future::pending().await,
        }
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        let next = self.0.waiters.borrow_mut().as_mut().and_then(|waiters| {
            std::iter::from_fn(|| waiters.pop_front()).find(|waiter| !waiter.is_canceled())
        });
        match next {
            Some(waiter) => drop(waiter.send(Self(self.0.clone()))),
            None => drop(self.0.waiters.take()),
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn a_waiter_that_gives_up_does_not_free_the_lock() {
        let mutex = Mutex::default();
        let held = mutex.lock().now_or_never().unwrap();
        assert!(mutex.lock().now_or_never().is_none());
        let mut third = Box::pin(mutex.lock());
        assert!(third.as_mut().now_or_never().is_none());
        drop(held);
        assert!(third.now_or_never().is_some());
        assert!(mutex.lock().now_or_never().is_some());
    }
}
