//! How each system holds a server's processes together, and asks them to stop.

use process_wrap::tokio::{ChildWrapper, CommandWrap};

/// Whether a helper that leaves the process group can still be found once its parent is gone.
/// Linux makes it our child, and on Windows it stays in the job object.
pub(crate) const KEEPS_ORPHANS: bool = cfg!(any(target_os = "linux", windows));

#[cfg(unix)]
pub(crate) fn put_in_a_group(command: &mut CommandWrap) {
    command.wrap(process_wrap::tokio::ProcessGroup::leader());
}

#[cfg(windows)]
pub(crate) fn put_in_a_group(command: &mut CommandWrap) {
    use process_wrap::tokio::{CreationFlags, JobObject, KillOnDrop};
    use windows_sys::Win32::System::Threading::CREATE_NEW_PROCESS_GROUP;
    command.wrap(CreationFlags(CREATE_NEW_PROCESS_GROUP)).wrap(KillOnDrop).wrap(JobObject);
    command.wrap(super::jobs::Listed);
}

/// Sends SIGTERM to the group. Tells whether it is worth waiting for an exit.
#[cfg(unix)]
pub(crate) fn ask_to_stop(child: &dyn ChildWrapper) -> bool {
    let _ = child.signal(rustix::process::Signal::TERM.as_raw());
    true
}

/// Sends Ctrl-Break to the group, which needs a console. Tells whether it is worth waiting for an exit.
#[cfg(windows)]
pub(crate) fn ask_to_stop(child: &dyn ChildWrapper) -> bool {
    use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, GenerateConsoleCtrlEvent};
    // SAFETY: the call takes two integers, and touches no memory of ours.
    child.id().is_none_or(|group| unsafe { GenerateConsoleCtrlEvent(CTRL_BREAK_EVENT, group) != 0 })
}
