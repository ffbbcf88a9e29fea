//! Which key is which node's, by the owner's last word.

use std::collections::HashMap;

use peerage_host::Link;

use crate::keys::PublicKey;

#[derive(Default)]
pub struct Roster {
    /// What the node gave with the last frames, when this was read.
    pub mark: Option<String>,
    nodes: HashMap<PublicKey, String>,
    /// Those that have left stay, so that their leaving can be acknowledged.
    keys: HashMap<String, PublicKey>,
}

impl Roster {
    pub fn update(&mut self, link: &Link) {
        self.nodes.clear();
        // A guest speaks only through its machine.
        let machines = link.nodes.iter().filter(|it| it.via.is_none() && it.member.id != link.node);
        for member in machines.map(|it| &it.member) {
            let Some(key) = PublicKey::parse(&member.key) else { continue };
            self.nodes.insert(key, member.id.clone());
            self.keys.insert(member.id.clone(), key);
        }
    }

    pub fn node_with(&self, key: &PublicKey) -> Option<String> {
        self.nodes.get(key).cloned()
    }

    pub fn key_of(&self, node: &str) -> Option<PublicKey> {
        self.keys.get(node).copied()
    }
}
