//! The stand-in for the HTTP services that a server calls.
