//! Describes this machine, so that timings from different ones are not compared.

use sysinfo::{CpuRefreshKind, System};

use crate::model::Machine;
use crate::text;

pub(crate) fn describe() -> Machine {
    let mut system = System::new();
    system.refresh_cpu_list(CpuRefreshKind::nothing());
    let cpu = system.cpus().first().map_or("", |cpu| cpu.brand()).trim().to_owned();
    // CI runners share host names, but not the moment at which they booted.
    let identity = format!("{:?} {} {cpu}", System::host_name(), System::boot_time());
    Machine {
        id: text::digest(&identity, 6),
        os: format!("{} {}", std::env::consts::OS, std::env::consts::ARCH),
        cpu,
        cores: std::thread::available_parallelism().map_or(1, usize::from),
    }
}
