//! `mcpbench host`.
