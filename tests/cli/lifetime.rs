//! A server's whole life in a host.
