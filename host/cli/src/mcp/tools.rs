//! The tools, as a model is told of them. It pays for each word, so they are short.

use peerage_host::{Letter, Mode, Problem, Request};
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, tool, tool_router};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::arguments::{
    self, Ask, Cancel, Collect, Inbox, ListAgents, Message, Observe, Reply, Transcript, Wait,
    schema,
};
use super::{Server, directory, requests, results, transcript};
use crate::call;
use crate::commands::messages;
use crate::commands::recipients::Recipients;
use crate::report::Report;
use crate::show::{receipts, refusal};

#[tool_router(vis = "pub")]
impl Server {
    /// List your goal's agents: state, work, folder, branch.
    #[tool(input_schema = schema::<ListAgents>())]
    async fn list_agents(&self, given: JsonObject) -> CallToolResult {
        answer(given, |page| self.in_thread(|client| directory::list(client, page))).await
    }

    /// One agent's state; with lines, its terminal text.
    #[tool(input_schema = schema::<Observe>())]
    async fn observe(&self, given: JsonObject) -> CallToolResult {
        answer(given, |query| self.in_thread(|client| directory::observe(client, query))).await
    }

    /// Tell agents (a,b) something that needs no answer. Delivered when safe; never resend.
    #[tool(input_schema = schema::<Message>())]
    async fn send(&self, given: JsonObject) -> CallToolResult {
        answer(given, |Message { target, message, mode, key, again }| {
            let letter = Letter { body: message, key, again: again.unwrap_or(false) };
            self.send_to(target, letter, mode.unwrap_or(Mode::Auto))
        })
        .await
    }

    /// Answer a peerage message. This ends its request.
    #[tool(input_schema = schema::<Reply>())]
    async fn reply(&self, given: JsonObject) -> CallToolResult {
        answer(given, |Reply { message_id, message, key }| {
            let letter = Letter { body: message, key, again: false };
            self.post(Request::ReplyTo { message_id, letter })
        })
        .await
    }

    /// Wait until target changes state (default: idle or blocked), or message_id arrives.
    #[tool(input_schema = schema::<Wait>())]
    async fn wait(&self, given: JsonObject) -> CallToolResult {
        answer(given, |wait| self.wait_for(wait)).await
    }

    /// Take your waiting messages.
    #[tool(input_schema = schema::<Inbox>())]
    async fn inbox(
        &self,
        given: JsonObject,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        answer(given, |Inbox {}| self.take_inbox(context.id)).await
    }

    /// Give agents work or a question, and get each answer. A late one comes as a message.
    #[tool(input_schema = schema::<Ask>())]
    async fn ask(&self, given: JsonObject) -> CallToolResult {
        answer(given, |ask| self.ask_agents(ask)).await
    }

    /// Wait for open requests, or read on in a long answer.
    #[tool(input_schema = schema::<Collect>())]
    async fn collect(&self, given: JsonObject) -> CallToolResult {
        answer(given, |collect| self.collect_requests(collect)).await
    }

    /// Take back your undelivered message.
    #[tool(input_schema = schema::<Cancel>())]
    async fn cancel(&self, given: JsonObject) -> CallToolResult {
        answer(given, |Cancel { message_id }| {
            self.in_thread(|client| {
                let receipt = call!(client, Request::Withdraw { message_id } => Receipt)?;
                Ok(results::receipt(&receipts::document(&receipt)))
            })
        })
        .await
    }

    /// An agent's last prompts and final texts.
    #[tool(input_schema = schema::<Transcript>())]
    async fn transcript(&self, given: JsonObject) -> CallToolResult {
        answer(given, |query| self.in_thread(|client| transcript::read(client, query))).await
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
            (Self::ask_tool_attr(), false),
            (Self::collect_tool_attr(), true),
            (Self::cancel_tool_attr(), false),
            (Self::transcript_tool_attr(), true),
        ];
        tools.map(hinted).into()
    }

    async fn send_to(&self, target: String, letter: Letter, mode: Mode) -> Result<Value, Problem> {
        let recipients @ Recipients { is_list: true, .. } = requests::recipients(&target)? else {
            return self.post(Request::Send { target, letter, mode }).await;
        };
        let posted = self.in_thread(move |client| {
            Ok(messages::post_each(client, &recipients, &letter, mode, None))
        });
        let shown = |(name, posted): (String, Result<Report, Problem>)| match posted {
            Ok(report) => self.posted(&report.document),
            Err(Problem { code, reason, .. }) => {
                json!({"to": requests::short(&name), "error_code": code, "reason": requests::short(&reason)})
            }
        };
        Ok(json!({"receipts": posted.await?.into_iter().map(shown).collect::<Value>()}))
    }

    async fn post(&self, request: Request) -> Result<Value, Problem> {
        let posted =
            self.in_thread(|client| Ok(messages::post(client, request, None)?.document)).await?;
        Ok(self.posted(&posted))
    }

    fn posted(&self, receipt: &Value) -> Value {
        self.suspended.forget(receipt["to"].as_str().unwrap_or_default());
        results::receipt(receipt)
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
