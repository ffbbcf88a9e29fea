//! Taking a setting that holds one command, so that the user's own still runs.

use serde_json::Value;

use super::exception;
use super::invocation::Invocation;
use crate::agents::context::Context;
use crate::agents::definition::Chain;
use crate::agents::document::Format;
use crate::agents::edit;

/// Our hook with the user's command after it, as `KEY=[…]`.
pub fn assignment(context: &Context, invocation: &Invocation, chain: &Chain) -> String {
    let given = || {
        let table: toml::Table = invocation.assignment_of(&chain.key)?.parse().ok()?;
        serde_json::to_value(table.get(&chain.key)?).ok()
    };
    let stored = || {
        let mut documents = exception::documents(context, invocation, &chain.source);
        documents.find_map(|(_, it)| Some(it?.get(&edit::path(&chain.key, &[]))?.value()))
    };
    let own = given().or_else(stored).and_then(|it| it.as_array().cloned()).unwrap_or_default();
    let kind = &context.definition.kind;
    let ours = [&context.program, "hook", &chain.key, "--kind", kind, "--"].map(Value::from);
    format!("{}={}", chain.key, Format::Toml.inline(&ours.into_iter().chain(own).collect()))
}
