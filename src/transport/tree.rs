//! Finds and ends the descendants that a process group does not hold, such as a detached helper.

use std::collections::{HashMap, HashSet};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};

use super::{jobs, scratch};
use crate::lock;

/// Processes that are not servers', so neither they nor their descendants are touched.
static SPARED: Mutex<Vec<u32>> = Mutex::new(Vec::new());
static SPAWNING: Mutex<()> = Mutex::new(());

/// A snapshot of the machine's processes.
pub struct Table {
    system: System,
    jobs: Option<jobs::Members>,
}

impl Table {
    pub fn read() -> Self {
        Self::read_with(ProcessesToUpdate::All, ProcessRefreshKind::nothing())
    }

    /// Reads only `pids`. Polling the whole table would hold up the other conversations.
    pub fn read_some(pids: &[u32], details: ProcessRefreshKind) -> Self {
        let pids: Vec<_> = pids.iter().copied().map(Pid::from_u32).collect();
        Self::read_with(ProcessesToUpdate::Some(&pids), details)
    }

    fn read_with(which: ProcessesToUpdate, details: ProcessRefreshKind) -> Self {
        let mut system = System::new();
        system.refresh_processes_specifics(which, true, details.without_tasks());
        Self { system, jobs: jobs::members() }
    }

    /// The [`Self::family`] of `root`, with `details` of those processes and of no others.
    pub fn read_family(root: u32, details: ProcessRefreshKind) -> (Self, Vec<u32>) {
        let family = Self::read().family(root);
        (Self::read_some(&family, details), family)
    }

    pub fn get(&self, pid: u32) -> Option<&sysinfo::Process> {
        self.system.process(Pid::from_u32(pid))
    }

    /// On Windows, an id that was a server's a moment ago may be another program's by now.
    fn get_unless_stranger(&self, pid: u32) -> Option<&sysinfo::Process> {
        self.get(pid).filter(|_| self.jobs.as_ref().is_none_or(|it| it.server_of(pid).is_some()))
    }

    fn parent_of(&self, process: &sysinfo::Process) -> Option<u32> {
        let claimed = process.parent().map(Pid::as_u32);
        self.jobs.as_ref().map_or(claimed, |it| it.parent_of(process.pid().as_u32(), claimed))
    }

    /// The leader of a process's group or job.
    fn group_of(&self, pid: u32) -> Option<u32> {
        self.jobs.as_ref().map_or_else(|| os::group_of(pid), |it| it.server_of(pid))
    }

    pub fn is_running(&self, pid: u32) -> bool {
        self.get_unless_stranger(pid)
            .is_some_and(|p| !matches!(p.status(), ProcessStatus::Zombie | ProcessStatus::Dead))
    }

    /// `root` and its descendants, parents first, with the members of its group whose parent is gone.
    pub fn family(&self, root: u32) -> Vec<u32> {
        let adopted = self.descendants(std::process::id(), &[root]).into_iter();
        let mut family = vec![root];
        family.extend(self.descendants(root, &[]));
        family.extend(adopted.filter(|pid| self.group_of(*pid) == Some(root)));
        family
    }

    fn descendants(&self, root: u32, except: &[u32]) -> Vec<u32> {
        let mut children: HashMap<u32, Vec<u32>> = HashMap::new();
        for (pid, process) in self.system.processes() {
            if let Some(parent) =
                self.parent_of(process).filter(|_| !except.contains(&pid.as_u32()))
            {
                children.entry(parent).or_default().push(pid.as_u32());
            }
        }
        let mut found = children.remove(&root).unwrap_or_default();
        let mut next = 0;
        while let Some(pid) = found.get(next) {
            found.extend(children.remove(pid).unwrap_or_default());
            next += 1;
        }
        found
    }

    fn servers_processes(&self) -> Vec<u32> {
        let spared = lock(&SPARED);
        let mut found = self.descendants(std::process::id(), &spared);
        found.retain(|pid| !self.group_of(*pid).is_some_and(|group| spared.contains(&group)));
        // A launched server has a group of its own; what stays in ours belongs to the caller.
        let own_group = self.group_of(std::process::id());
        found.retain(|pid| own_group.is_none() || self.group_of(*pid) != own_group);
        found
    }
}

/// A server's descendants, which are killed when this is dropped. It is empty where [`sweep`] can
/// find them later. Elsewhere they must be noted while their parent lives.
pub(crate) struct Helpers(Vec<u32>);

impl Helpers {
    pub(crate) fn of(server: Option<u32>) -> Self {
        let server = server.filter(|_| !super::platform::KEEPS_ORPHANS);
        Self(server.map_or_else(Vec::new, |pid| Table::read().descendants(pid, &[])))
    }
}

impl Drop for Helpers {
    fn drop(&mut self) {
        kill(self.0.drain(..));
    }
}

/// Makes orphaned descendants our children, where the system can, so that [`sweep`] finds them.
pub(crate) fn adopt_orphans() {
    // A shell that replaced itself with mcpbench leaves us its background jobs.
    if os::has_children() {
        Table::read().descendants(std::process::id(), &[]).into_iter().for_each(spare);
    }
    os::become_subreaper();
}

/// Leaves `pid`, its process group and its descendants running: the user's browser, say.
pub(crate) fn spare(pid: u32) {
    lock(&SPARED).push(pid);
}

/// Held while spawning, and for good by an interrupt, so that nothing starts behind its sweep.
pub(crate) fn spawn_lock() -> MutexGuard<'static, ()> {
    lock(&SPAWNING)
}

/// Kills whatever is left of any server. Call it only while none is meant to be running.
pub(crate) fn sweep() {
    const ROUNDS: usize = 200;
    for _ in 0..ROUNDS {
        if !os::has_children() {
            return;
        }
        let table = Table::read();
        let left = table.servers_processes();
        if left.is_empty() {
            return;
        }
        for pid in left {
            table.get(pid).map(sysinfo::Process::kill);
            os::reap(pid);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Handles an interrupt: asks every server to stop, gives it a moment, then sweeps.
pub(crate) fn terminate_all() {
    let table = Table::read();
    let mut running: HashSet<u32> = table.servers_processes().into_iter().collect();
    for process in running.iter().filter_map(|pid| table.get(*pid)) {
        process.kill_with(sysinfo::Signal::Term);
    }
    for _ in 0..20 {
        let now = Table::read();
        running.retain(|pid| now.is_running(*pid));
        if running.is_empty() {
            break;
        }
        std::thread::sleep(Duration::from_millis(25));
    }
    kill(running);
    sweep();
    scratch::remove_all();
}

pub(crate) fn kill(pids: impl IntoIterator<Item = u32>) {
    let pids = Vec::from_iter(pids);
    if !pids.is_empty() {
        let table = Table::read_some(&pids, ProcessRefreshKind::nothing());
        for process in pids.iter().filter_map(|pid| table.get_unless_stranger(*pid)) {
            process.kill();
        }
    }
}

#[cfg(unix)]
mod os {
    use rustix::process::{self, Pid, WaitId, WaitIdOptions, WaitOptions};

    fn pid(raw: u32) -> Option<Pid> {
        Pid::from_raw(raw.try_into().ok()?)
    }

    pub(crate) fn group_of(raw: u32) -> Option<u32> {
        process::getpgid(Some(pid(raw)?)).ok()?.as_raw_nonzero().get().try_into().ok()
    }

    pub(crate) fn has_children() -> bool {
        let only_look = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        process::waitid(WaitId::All, only_look).is_ok()
    }

    pub(crate) fn reap(raw: u32) {
        if let Some(pid) = pid(raw) {
            let _ = process::waitpid(Some(pid), WaitOptions::NOHANG);
        }
    }

    pub(crate) fn become_subreaper() {
        #[cfg(target_os = "linux")]
        let _ = process::set_child_subreaper(Some(process::getpid()));
    }
}

/// A job object holds the whole tree, so there is nothing to sweep.
#[cfg(not(unix))]
mod os {
    pub(crate) fn group_of(_: u32) -> Option<u32> {
        None
    }

    pub(crate) fn has_children() -> bool {
        false
    }

    pub(crate) fn reap(_: u32) {}

    pub(crate) fn become_subreaper() {}
}
