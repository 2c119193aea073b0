//! What an exchange is for. Its method says so, whichever client sent it.

use super::{Exchange, Kind, Request};
use crate::protocol::{ListKind, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// `initialize` or `server/discover`.
    Opening,
    List(ListKind),
    ToolCall,
    Read,
    Prompt,
    /// A request about a task that a call has started, such as `tasks/get`.
    TaskFollowUp,
    Notification,
    Other,
}

impl Role {
    pub fn of(method: &str) -> Self {
        match method {
            "initialize" | "server/discover" => Self::Opening,
            "tools/call" => Self::ToolCall,
            "resources/read" => Self::Read,
            "prompts/get" => Self::Prompt,
            _ if method.starts_with("tasks/") => Self::TaskFollowUp,
            _ if method.starts_with("notifications/") => Self::Notification,
            _ => {
                let kind = ListKind::ALL.into_iter().find(|kind| kind.method() == method);
                kind.map_or(Self::Other, Self::List)
            }
        }
    }

    /// Whether the request runs code of the server's author: a tool, a resource or a prompt.
    pub fn runs_handler(self) -> bool {
        matches!(self, Self::ToolCall | Self::Read | Self::Prompt)
    }
}

impl Request {
    /// Whether it is a tool call, a read or a prompt that is meant to work, and is no repeat.
    pub fn is_ordinary_call(&self) -> bool {
        self.probe.kind == Kind::Ordinary && Role::of(&self.method).runs_handler()
    }

    /// Like [`Self::is_ordinary_call`], but also counts repeats, bad arguments and absent names.
    pub fn is_call(&self) -> bool {
        self.is_ordinary_call()
            || matches!(self.probe.kind, Kind::Repeat | Kind::BadCall | Kind::Absent)
    }
}

impl Exchange {
    pub fn role(&self) -> Role {
        Role::of(self.method())
    }

    pub fn is_opening(&self) -> bool {
        self.probe().kind == Kind::Ordinary && self.role() == Role::Opening
    }

    /// Whether it is a page of a list that the client meant to read.
    pub fn is_page(&self) -> bool {
        self.probe().kind == Kind::Ordinary && matches!(self.role(), Role::List(_))
    }

    /// Whether the user was asked something on the call's own stream, or in its earlier round.
    pub fn was_asked(&self) -> bool {
        json::entries(&self.request.params["inputResponses"])
            .any(|(_, it)| it["action"].is_string())
            || self.others.iter().any(|it| it.method() == Some("elicitation/create"))
    }

    pub fn is_ordinary_call(&self) -> bool {
        self.request.is_ordinary_call()
    }

    pub fn is_call(&self) -> bool {
        self.request.is_call()
    }
}
