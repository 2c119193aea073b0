//! Tests against peers and servers in Node and Python; scripts/interop installs them.

mod action;
mod advice;
mod answers;
mod auth;
mod backend;
mod gate;
mod hosts;
mod html;
mod isolated;
mod public;
mod publish;
#[cfg(target_os = "linux")]
mod sandbox;
mod sdks;
#[path = "../support/mod.rs"]
mod support;
mod tickets;
mod tls;
