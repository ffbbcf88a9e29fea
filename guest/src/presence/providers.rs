//! What the host and its providers say that they can do (V). Nothing more is offered.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use crate::wit::{Binding, Declaration, Problem};

pub struct Providers {
    actions: Vec<String>,
    declared: RefCell<BTreeMap<String, Rc<Declaration>>>,
}

impl Providers {
    pub fn new(actions: Vec<String>) -> Self {
        Self { actions, declared: RefCell::default() }
    }

    pub fn declare(&self, provider: Declaration) -> Result<(), Problem> {
        if provider.name.is_empty() || (provider.max_lines == 0 && !provider.sources.is_empty()) {
            let reason = "a provider needs a name, and `max-lines` above 0 if it has sources";
            return Err(Problem::new("invalid_argument", reason));
        }
        self.declared.borrow_mut().insert(provider.name.clone(), Rc::new(provider));
        Ok(())
    }

    pub fn performs(&self, action: &str) -> bool {
        self.actions.iter().any(|performed| performed == action)
    }

    pub fn get(&self, name: &str) -> Option<Rc<Declaration>> {
        self.declared.borrow().get(name).cloned()
    }

    pub fn names(&self) -> Vec<String> {
        self.declared.borrow().keys().cloned().collect()
    }

    pub fn can_look(&self, binding: &Binding) -> bool {
        self.performs("look") && self.get(&binding.provider).is_some()
    }

    pub fn can_write(&self, binding: &Binding) -> bool {
        self.get(&binding.provider).is_some_and(|provider| provider.writes)
            && ["look", "paste", "enter"].iter().all(|action| self.performs(action))
    }
}
