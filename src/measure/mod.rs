//! Numbers: tokens, cold start, latency and their statistics.

pub mod cold_start;
pub mod latency;
pub mod load;
pub mod machine;
pub mod stats;
pub mod tokens;
pub mod weights;
