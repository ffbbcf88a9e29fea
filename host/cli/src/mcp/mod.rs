//! The MCP server. Each call is a new connection, so the daemon proves the caller every time.

mod tools;

use std::sync::Mutex;

use peerage_host::Problem;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::agents::SKILL;
use crate::client::Client;
use crate::report::{Report, refusal};

struct Server(Mutex<Client>);

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("peerage", env!("CARGO_PKG_VERSION")))
            .with_instructions(SKILL.rsplit("---\n").next().unwrap_or_default().trim())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let failed = |why: &dyn ToString| ErrorData::internal_error(why.to_string(), None);
        let client = self.0.lock().map_err(|why| failed(&why))?.clone();
        let call =
            move || tools::call(client, &request.name, request.arguments.unwrap_or_default());
        let answer = tokio::task::spawn_blocking(call).await.map_err(|why| failed(&why))?;
        let text = |document: serde_json::Value| vec![ContentBlock::text(document.to_string())];
        Ok(match answer {
            Ok(document) => CallToolResult::success(text(document)),
            Err(problem) => CallToolResult::error(text(refusal(&problem))),
        }
        .into())
    }
}

pub fn serve(client: &Client, agents_only: bool) -> Result<Report, Problem> {
    let mut client = client.clone();
    client.viewpoint.agents_only = agents_only;
    let failed = |why: &dyn std::fmt::Display| {
        Problem::new(
            "mcp_failed",
            format!("{why}; this command is for an agent to start (see `peerage setup`)"),
        )
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|why| failed(&why))?;
    let served = runtime.block_on(async {
        let service = Server(Mutex::new(client)).serve(rmcp::transport::stdio()).await;
        service.map_err(|why| failed(&why))?.waiting().await.map_err(|why| failed(&why))
    });
    // A wait that is still going has nobody to answer.
    runtime.shutdown_background();
    served.map(|_| Report::default())
}
