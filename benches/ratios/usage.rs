//! What one command cost.

use std::io::read_to_string;
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

pub struct Usage {
    pub ms: f64,
    /// Of the command or of one of its descendants, whichever is larger.
    pub peak_mib: f64,
    stdout: String,
}

pub fn measure(command: &mut Command) -> Usage {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let stdout = read_to_string(child.stdout.take().unwrap()).unwrap();
    let ended = child.wait4().unwrap();
    assert!(ended.status.success(), "{command:?}: {}", ended.status);
    Usage {
        ms: 1000.0 * started.elapsed().as_secs_f64(),
        peak_mib: ended.rusage.maxrss as f64 / f64::from(1 << 20),
        stdout,
    }
}

impl Usage {
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
