//! A server's whole life in a host.

#[cfg(unix)]
mod start;
