//! A provider whose `enter` is the agent's own submit key.

use std::sync::Arc;

use peerage_host::{Binding, Declaration, Outcome, ReadOrder, WriteOrder};
use peerage_providers::Provider;

use super::submit_key;

const OBSTACLE: &str = "submit_key_unknown";

struct WithSubmitKey(Arc<dyn Provider>);

/// The built-in providers. A look at an agent whose key is not known has an obstacle.
pub fn providers() -> Vec<Arc<dyn Provider>> {
    peerage_providers::all().into_iter().map(|it| Arc::new(WithSubmitKey(it)) as _).collect()
}

impl Provider for WithSubmitKey {
    fn declaration(&self) -> Declaration {
        self.0.declaration()
    }

    fn server(&self, binding: &Binding) -> String {
        self.0.server(binding)
    }

    fn look(&self, bindings: &[Binding]) -> Vec<Outcome> {
        let mut looks = self.0.look(bindings);
        for (binding, look) in bindings.iter().zip(&mut looks) {
            if let Outcome::Seen(view) = look
                && submit_key(binding).is_none()
            {
                view.obstacles.push(OBSTACLE.to_owned());
            }
        }
        looks
    }

    fn read(&self, order: &ReadOrder) -> Outcome {
        self.0.read(order)
    }

    fn paste(&self, order: &WriteOrder) -> Outcome {
        self.0.paste(order)
    }

    fn enter(&self, order: &WriteOrder) -> Outcome {
        match submit_key(&order.binding) {
            Some(key) if key == "\r" => self.0.enter(order),
            Some(text) => self.0.enter(&WriteOrder { text, ..order.clone() }),
            None => Outcome::Stale,
        }
    }
}
