//! The stand-in for a server's backend.
