//! Counts the servers of an MCP registry.
