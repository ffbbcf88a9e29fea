//! The names that a link has on the server. All are under `peerage.LINK.`.

use crate::keys::{LinkId, PublicKey};

impl LinkId {
    /// For frames that are of use only now.
    pub(crate) fn passing_subject(self, to: &PublicKey) -> String {
        format!("peerage.{self}.now.{to}")
    }

    /// For frames of which the stream keeps a copy.
    pub(crate) fn durable_subject(self, to: &PublicKey) -> String {
        format!("peerage.{self}.kept.{to}")
    }

    pub(crate) fn all_durable_subjects(self) -> String {
        format!("peerage.{self}.kept.*")
    }

    pub(crate) fn joining_subject(self, owner: &PublicKey) -> String {
        format!("peerage.{self}.join.{owner}")
    }

    pub(crate) fn stream_name(self) -> String {
        format!("peerage_{self}")
    }
}
