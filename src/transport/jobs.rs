//! Which processes belong to which server on Windows.
//!
//! There a process keeps the id of its parent after the parent has ended, and ids are soon used
//! again. So a stranger can look like a server's child, and only the job object tells them apart.

#![cfg_attr(not(windows), allow(dead_code))]

use std::collections::HashMap;

/// For each process in a server's job, the id of that server.
pub(super) struct Members(HashMap<u32, u32>);

impl Members {
    pub(super) fn server_of(&self, pid: u32) -> Option<u32> {
        self.0.get(&pid).copied()
    }

    /// A member whose parent has ended counts as mcpbench's child, as on Linux. A stranger has none.
    pub(super) fn parent_of(&self, pid: u32, claimed: Option<u32>) -> Option<u32> {
        let server = self.server_of(pid)?;
        let is_true = |parent: &u32| pid != server && self.server_of(*parent) == Some(server);
        Some(claimed.filter(is_true).unwrap_or_else(std::process::id))
    }
}

/// Other systems keep parent ids true, and have no jobs.
#[cfg(not(windows))]
pub(super) fn members() -> Option<Members> {
    None
}

#[cfg(windows)]
pub(super) use system::{Listed, members};

#[cfg(windows)]
mod system {
    use std::io;
    use std::sync::Mutex;

    use process_wrap::tokio::{CommandWrap, CommandWrapper};
    use tokio::process::{Child, Command};
    use win32job::Job;

    use super::Members;
    use crate::lock;

    static JOBS: Mutex<Vec<(u32, Job)>> = Mutex::new(Vec::new());

    /// Puts a server in a second job, because process-wrap cannot list the members of its own.
    /// process-wrap keeps the server suspended meanwhile, so no helper is missed.
    #[derive(Debug)]
    pub(crate) struct Listed;

    impl CommandWrapper for Listed {
        fn post_spawn(
            &mut self,
            _: &mut Command,
            child: &mut Child,
            _: &CommandWrap,
        ) -> io::Result<()> {
            let (Some(pid), Some(handle)) = (child.id(), child.raw_handle()) else { return Ok(()) };
            let job = Job::create()?;
            job.assign_process(handle as isize)?;
            let mut jobs = lock(&JOBS);
            jobs.retain(|(_, job)| !job.query_process_id_list().is_ok_and(|it| it.is_empty()));
            jobs.push((pid, job));
            Ok(())
        }
    }

    pub(crate) fn members() -> Option<Members> {
        let jobs = lock(&JOBS);
        let members = jobs.iter().flat_map(|(server, job)| {
            let pids = job.query_process_id_list().unwrap_or_default();
            pids.into_iter().map(|pid| (pid as u32, *server))
        });
        Some(Members(members.collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_outside_the_job_is_no_child_of_the_server_whose_id_it_names() {
        let (server, helper, orphan, other_server, stranger) = (10, 11, 12, 20, 30);
        let members =
            [(server, server), (helper, server), (orphan, server), (other_server, other_server)];
        let (members, own) = (Members(members.into()), Some(std::process::id()));
        assert_eq!(members.parent_of(stranger, Some(server)), None);
        assert_eq!(members.parent_of(helper, Some(server)), Some(server));
        assert_eq!(members.parent_of(orphan, Some(stranger)), own);
        assert_eq!(members.parent_of(orphan, Some(other_server)), own);
        assert_eq!(members.parent_of(server, Some(helper)), own);
    }
}
