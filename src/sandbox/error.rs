//! Why there is no sandbox, and what to do about it.

use std::path::PathBuf;

use crate::{pattern, text};

#[derive(Debug, thiserror::Error)]
pub enum SandboxError {
    #[error("--sandbox works only on Linux; run mcpbench in a Linux virtual machine")]
    NotLinux,
    #[error(
        "--sandbox needs bubblewrap, and `bwrap` is not on the PATH; install it, for example with `apt install bubblewrap`"
    )]
    NoBubblewrap,
    #[error(
        "--sandbox confines only a server that mcpbench launches; give its command after `--`, or leave out --sandbox"
    )]
    NotLaunched,
    #[error("a sandboxed server has only loopback; use 127.0.0.1 or localhost in its URL")]
    NotLoopback,
    #[error("--sandbox-path needs --sandbox")]
    PathWithoutSandbox,
    #[error("--sandbox-path {0}: {1}")]
    Path(PathBuf, std::io::Error),
    /// What bubblewrap or one of the stages printed.
    #[error("the sandbox could not be set up: {}; {}", text::printable(.0), remedy(.0))]
    Refused(String),
    #[error("the sandbox could not be set up: {0}")]
    Io(#[from] std::io::Error),
}

fn remedy(printed: &str) -> &'static str {
    if printed.contains("unpriv_bwrap") {
        "that profile denies capabilities to what bwrap starts: until the next boot, lift it with \
         `sudo apparmor_parser --remove /etc/apparmor.d/bwrap-userns-restrict` and \
         `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
    } else if pattern!("(?i-u)overlay").is_match(printed) {
        "it needs Linux 6.6 or later with overlayfs, and folders on a local file system"
    } else if pattern!("(?i-u)namespace|[ug]id[ _]map|permi|RTM_NEW|setuid").is_match(printed) {
        "it needs user namespaces: on Ubuntu run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`, \
         elsewhere check `user.max_user_namespaces`, and start a container with `--privileged`"
    } else {
        "check that `bwrap --unshare-all --ro-bind / / true` works on this machine"
    }
}
