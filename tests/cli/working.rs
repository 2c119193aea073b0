//! Arguments that make tools work.
