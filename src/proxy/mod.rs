//! Standing between a host and a server.
