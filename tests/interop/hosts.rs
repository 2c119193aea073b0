//! Real hosts and clients, through the proxy.
