//! The tools, as a model is told of them. It pays for each word, so they are short.

use peerage_host::{Letter, Mode, Problem, Request};
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, tool, tool_router};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::arguments::{self, Inbox, ListAgents, Message, Observe, Reply, Wait, schema};
use super::{Server, directory, results};
use crate::commands::messages;
use crate::report::refusal;

#[tool_router(vis = "pub")]
impl Server {
    /// List the agents on your goal: state, work, waiting messages.
    #[tool(input_schema = schema::<ListAgents>())]
    async fn list_agents(&self, given: JsonObject) -> CallToolResult {
        answer(given, |page| self.ask(|client| directory::list(client, page))).await
    }

    /// One agent's state. With lines, also its terminal text, which is advisory.
    #[tool(input_schema = schema::<Observe>())]
    async fn observe(&self, given: JsonObject) -> CallToolResult {
        answer(given, |query| self.ask(|client| directory::observe(client, query))).await
    }

    #[tool(
        description = "Message one agent. It is stored, and delivered when safe; do not resend. \
                       follow_up also waits behind a dialog; steer enters a running turn.",
        input_schema = schema::<Message>()
    )]
    async fn send(&self, given: JsonObject) -> CallToolResult {
        answer(given, |Message { target, message, mode, key, again }| {
            let letter = Letter { body: message, key, again: again.unwrap_or(false) };
            self.post(Request::Send { target, letter, mode: mode.unwrap_or(Mode::Auto) })
        })
        .await
    }

    /// Answer a peerage message.
    #[tool(input_schema = schema::<Reply>())]
    async fn reply(&self, given: JsonObject) -> CallToolResult {
        answer(given, |Reply { message_id, message, key }| {
            let letter = Letter { body: message, key, again: false };
            self.post(Request::ReplyTo { message_id, letter })
        })
        .await
    }

    /// Wait until target changes state (default: idle or blocked), or for message_id's outcome.
    #[tool(input_schema = schema::<Wait>())]
    async fn wait(&self, given: JsonObject) -> CallToolResult {
        answer(given, |wait| self.wait_for(wait)).await
    }

    /// Take the messages that wait for you.
    #[tool(input_schema = schema::<Inbox>())]
    async fn inbox(
        &self,
        given: JsonObject,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        answer(given, |Inbox {}| self.take_inbox(context.id)).await
    }
}

impl Server {
    /// The router would list them by name, and not in the order of use.
    pub(super) fn tools() -> Vec<Tool> {
        let hinted = |(tool, only_reads): (Tool, bool)| {
            tool.annotate(
                ToolAnnotations::new().read_only(only_reads).destructive(false).open_world(false),
            )
        };
        let tools = [
            (Self::list_agents_tool_attr(), true),
            (Self::observe_tool_attr(), true),
            (Self::send_tool_attr(), false),
            (Self::reply_tool_attr(), false),
            (Self::wait_tool_attr(), true),
            (Self::inbox_tool_attr(), false),
        ];
        tools.map(hinted).into()
    }

    async fn post(&self, request: Request) -> Result<Value, Problem> {
        let posted = self.ask(|client| Ok(messages::post(client, request, None)?.document)).await?;
        self.suspended.forget(posted["to"].as_str().unwrap_or_default());
        Ok(results::receipt(&posted))
    }
}

/// Runs a tool. A refusal is a result too, so that the model sees it.
async fn answer<T: DeserializeOwned, F: Future<Output = Result<Value, Problem>>>(
    given: JsonObject,
    tool: impl FnOnce(T) -> F,
) -> CallToolResult {
    let answered = async {
        let (arguments, ignored) = arguments::parse(given)?;
        let mut document = tool(arguments).await?;
        results::note_ignored(&mut document, &ignored);
        Ok(CallToolResult::success(vec![ContentBlock::text(results::text(document))]))
    };
    answered.await.unwrap_or_else(|problem| refused(&problem))
}

pub fn refused(problem: &Problem) -> CallToolResult {
    CallToolResult::error(vec![ContentBlock::text(results::text(refusal(problem)))])
}
