//! The MCP server. Each call is a new connection, so the daemon proves the caller every time.

mod arguments;
mod call;
mod directory;
mod inbox;
mod lines;
mod pages;
mod requests;
mod results;
mod tools;
mod transcript;
mod transport;
mod waits;

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use peerage_host::Problem;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::tool::ToolCallContext;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::time::sleep;

use crate::agents::SKILL;
use crate::client::{Client, OUTCOME_UNKNOWN};
use crate::report::Report;
use call::Call;
use transport::{Connection, Stdio};

/// How long one call may wait. Clients give up on a tool after a minute or more.
const CALL_TIME: Duration = Duration::from_secs(50);
const CALL_TIME_VARIABLE: &str = "PEERAGE_MCP_WAIT_SECONDS";
/// How much longer the daemon may take before the call is answered without it.
const GRACE: Duration = Duration::from_secs(6);
/// How long calls may go on once the client has closed its side, as a script does that pipes them in.
const LAST_CALLS: Duration = Duration::from_secs(4);

struct Server {
    client: Mutex<Client>,
    connection: Arc<Connection>,
    router: ToolRouter<Self>,
    call_time: Duration,
    suspended: waits::Suspended,
    /// Held from an offer of the inbox until it is confirmed or dropped, so that none comes twice.
    inbox: Arc<tokio::sync::Mutex<()>>,
}

impl Server {
    fn client(&self) -> Client {
        self.client.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    async fn in_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Client) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let mut call = Call::start(&self.client(), work);
        call.answer().await
    }

    /// Tells a client that asked for progress that the call is alive, for as long as it is polled.
    async fn report_progress(&self, context: &RequestContext<RoleServer>) {
        let Some(token) = context.meta.get_progress_token() else {
            return std::future::pending().await;
        };
        let (pause, mut elapsed) = ((self.call_time / 10).min(GRACE), Duration::ZERO);
        loop {
            sleep(pause).await;
            elapsed += pause;
            let progress = ProgressNotificationParam::new(token.clone(), elapsed.as_secs_f64());
            let _ = context.peer.notify_progress(progress).await;
        }
    }
}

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
        Ok(ListToolsResult::with_all_items(Self::tools()))
    }

    /// Whichever ends first drops the tool's future, and with that its thread and connection.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let is_wait = request.name == "wait";
        let tool = self.router.call(ToolCallContext::new(self, request, context.clone()));
        let client_left = async {
            self.connection.input_ended().await;
            sleep(if is_wait { LAST_CALLS / 4 } else { LAST_CALLS }).await;
        };
        let cause = tokio::select! {
            biased;
            () = context.ct.cancelled() => "the call was cancelled",
            answer = tool => return answer,
            () = client_left => "the client closed its side",
            () = sleep(self.call_time + GRACE) => "the daemon did not answer in time",
            () = self.report_progress(&context) => "the client does not read",
        };
        let reason = format!(
            "{cause}; call again. A message may have been stored, so repeat it with the same text and key"
        );
        Ok(tools::refused(&Problem::new(OUTCOME_UNKNOWN, reason)).into())
    }
}

fn call_time() -> Result<Duration, Problem> {
    let Some(given) = std::env::var_os(CALL_TIME_VARIABLE).filter(|it| !it.is_empty()) else {
        return Ok(CALL_TIME);
    };
    let seconds =
        given.to_string_lossy().trim().parse().ok().filter(|it| (1..=86_400).contains(it));
    seconds.map(Duration::from_secs).ok_or_else(|| {
        arguments::invalid(format!("{CALL_TIME_VARIABLE} must be a whole number from 1 to 86400"))
    })
}

pub fn serve(client: &Client, agents_only: bool) -> Result<Report, Problem> {
    let mut client = client.clone();
    client.caller.agents_only = agents_only;
    let failed = |why: &dyn std::fmt::Display| {
        Problem::new(
            "mcp_failed",
            format!("{why}; this command is for an agent to start (see `peerage setup`)"),
        )
    };
    let call_time = call_time()?;
    let transport = Stdio::open().map_err(|why| failed(&why))?;
    let server = Server {
        client: Mutex::new(client),
        connection: Arc::clone(&transport.connection),
        router: Server::tool_router(),
        call_time,
        suspended: waits::Suspended::default(),
        inbox: Arc::default(),
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.map_err(|why| failed(&why))?;
    let served = runtime.block_on(async {
        let service = server.serve(transport).await;
        service.map_err(|why| failed(&why))?.waiting().await.map_err(|why| failed(&why))
    });
    // A write may be stuck on a client that no longer reads.
    runtime.shutdown_background();
    served.map(|_| Report::default())
}
