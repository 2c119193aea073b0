//! The log as MCP tools, a resource and a prompt. rmcp fits each result to the revision of its request.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CacheScope, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock,
        GetPromptRequestParams, GetPromptResponse, GetPromptResult, Implementation,
        ListPromptsResult, ListResourceTemplatesResult, ListResourcesResult, ListToolsResult,
        MetaObject, PaginatedRequestParams, Prompt, PromptArgument, PromptMessage,
        ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, Resource,
        ResourceContents, Role, ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
};
use serde_json::json;

use crate::{log::Log, tools};

pub const NAME: &str = "mcpbench-incidents";
const OPEN_INCIDENTS: &str = "incidents://open";
const POSTMORTEM: &str = "postmortem";
/// The lists are the same for every caller and change only with a restart.
const LIST_TTL_MS: u64 = 60 * 60 * 1000;

type Context = RequestContext<RoleServer>;
type Page = Option<PaginatedRequestParams>;

/// Clones share one log.
#[derive(Clone)]
pub struct IncidentServer {
    log: Arc<Mutex<Log>>,
    tools: Arc<[tools::Entry]>,
}

impl IncidentServer {
    pub fn new(with_failing_tool: bool) -> Self {
        Self {
            log: Arc::new(Mutex::new(Log::with_examples())),
            tools: tools::catalogue(with_failing_tool).into(),
        }
    }

    pub fn tool_writes(&self, name: &str) -> bool {
        self.tool(name).is_some_and(|tool| {
            tool.definition.annotations.as_ref().and_then(|hints| hints.read_only_hint)
                != Some(true)
        })
    }

    fn tool(&self, name: &str) -> Option<&tools::Entry> {
        self.tools.iter().find(|tool| tool.definition.name == name)
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A whole list as one cacheable page. rmcp's list results share their fields but no trait.
macro_rules! only_page {
    ($result:ident, $items:expr, $page:expr, $context:expr) => {
        match $page.and_then(|page| page.cursor) {
            Some(_) => Err(ErrorData::invalid_params(
                "This list has one page. Ask again without a cursor.",
                None,
            )),
            None => Ok($result { meta: signature(&$context), ..$result::with_all_items($items) }
                .with_ttl_ms(LIST_TTL_MS)
                .with_cache_scope(CacheScope::Public)),
        }
    };
}

impl ServerHandler for IncidentServer {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder()
            .enable_prompts()
            .enable_resources()
            .enable_tools()
            .build();
        ServerConfig::new(capabilities).with_server_info(identity())
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.tool(name).map(|tool| tool.definition.clone())
    }

    async fn list_tools(&self, page: Page, context: Context) -> Result<ListToolsResult, ErrorData> {
        only_page!(
            ListToolsResult,
            self.tools.iter().map(|tool| tool.definition.clone()).collect(),
            page,
            context
        )
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: Context,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(tool) = self.tool(&request.name) else {
            return Err(ErrorData::invalid_params(
                "No tool has that name. Choose one from tools/list.",
                None,
            ));
        };
        // A failure is a result, not a protocol error, so that the model sees it and can correct its call.
        let result = match (tool.call)(&mut self.log(), &request.arguments.unwrap_or_default()) {
            Ok(value) => CallToolResult::success(vec![ContentBlock::text(value.to_string())]),
            Err(failure) => CallToolResult::error(vec![ContentBlock::text(failure.to_string())]),
        };
        Ok(result.with_meta(signature(&context)).into())
    }

    async fn list_resources(
        &self,
        page: Page,
        context: Context,
    ) -> Result<ListResourcesResult, ErrorData> {
        let open = Resource::new(OPEN_INCIDENTS, "open_incidents")
            .with_description("The incidents that are still open.")
            .with_mime_type("application/json");
        only_page!(ListResourcesResult, vec![open], page, context)
    }

    async fn list_resource_templates(
        &self,
        page: Page,
        context: Context,
    ) -> Result<ListResourceTemplatesResult, ErrorData> {
        only_page!(ListResourceTemplatesResult, Vec::new(), page, context)
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: Context,
    ) -> Result<ReadResourceResponse, ErrorData> {
        if request.uri != OPEN_INCIDENTS {
            let advice = format!("No resource has that URI. The only one is {OPEN_INCIDENTS}.");
            return Err(ErrorData::resource_not_found(advice, Some(json!({"uri": request.uri}))));
        }
        let rows = json!(self.log().still_open()).to_string();
        let contents =
            ResourceContents::text(rows, OPEN_INCIDENTS).with_mime_type("application/json");
        let mut result = ReadResourceResult::new(vec![contents])
            .with_ttl_ms(0)
            .with_cache_scope(CacheScope::Private);
        result.meta = signature(&context);
        Ok(result.into())
    }

    async fn list_prompts(
        &self,
        page: Page,
        context: Context,
    ) -> Result<ListPromptsResult, ErrorData> {
        let arguments = vec![PromptArgument::new("id").with_required(true)];
        let postmortem =
            Prompt::new(POSTMORTEM, Some("Draft the postmortem of an incident."), Some(arguments));
        only_page!(ListPromptsResult, vec![postmortem], page, context)
    }

    async fn get_prompt(
        &self,
        request: GetPromptRequestParams,
        context: Context,
    ) -> Result<GetPromptResponse, ErrorData> {
        if request.name != POSTMORTEM {
            let advice = format!("No prompt has that name. The only one is {POSTMORTEM}.");
            return Err(ErrorData::invalid_params(advice, None));
        }
        let Some(id) =
            request.arguments.as_ref().and_then(|arguments| arguments.get("id")?.as_str())
        else {
            return Err(ErrorData::invalid_params(
                "Give the incident's id, such as INC-1, as the argument `id`.",
                None,
            ));
        };
        let text = format!(
            "Look up incident {id} with search_incidents, then write a blameless postmortem: impact, cause and next steps."
        );
        let mut result = GetPromptResult::new(vec![PromptMessage::new_text(Role::User, text)]);
        result.meta = signature(&context);
        Ok(result.into())
    }
}

fn identity() -> Implementation {
    Implementation::new(NAME, env!("CARGO_PKG_VERSION"))
}

/// Where no handshake has introduced the server, each result does.
fn signature(context: &Context) -> Option<MetaObject> {
    let stateless = context.protocol_version().is_some_and(|revision| !revision.has_initialize());
    stateless.then(|| MetaObject(rmcp::object!({"io.modelcontextprotocol/serverInfo": identity()})))
}
