//! `mcpbench proxy`.
