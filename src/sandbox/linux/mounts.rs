//! The first stage. It builds the server's file system in memory, then becomes the bubblewrap that
//! enters it. It sees the whole machine, read-only, and runs nothing of the server's.
//!
//! Every folder is an overlay, never a bind: only an overlay stops `connect` on the Unix sockets in it.

use std::collections::BTreeSet;
use std::ffi::{CString, OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use libc::{MS_BIND, MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_RDONLY, MS_REMOUNT};
use rustix::fs::{XattrFlags, setxattr};

use super::channel::{Channel, Message, out_of_turn};
use super::{INIT_STAGE, stand_in};
use crate::sandbox::AUTHORITY_FILE;
use crate::sandbox::view::{SPECIAL, View};

/// The layer lies in bubblewrap's own `/dev`, where it hides nothing. It holds `root`,
/// `shm`, `upper/N` and `work/N`.
const LAYER: &str = "/dev/layer";
const LAYER_LIMITS: &str = "size=1g,nr_inodes=200k,mode=0700";
/// Where the second stage finds this executable.
const OWN_EXECUTABLE: &str = "/dev/.mcpbench";
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const MOST_OVERLAYS: usize = 1_000;
/// Single files are copied, so that they can be written, until they add up to this.
const COPIED_BYTES: u64 = 16 << 20;

struct Builder<'a> {
    view: &'a View,
    /// No overlay can lie over a folder that holds one of these.
    boundaries: Vec<PathBuf>,
    overlays: Vec<PathBuf>,
    copied_bytes: u64,
}

pub(crate) fn run() -> io::Result<()> {
    let channel = Channel::of_stage()?;
    let (Message::Mount { view, bubblewrap, user, group, stand_in: ports, authority }, _) =
        channel.receive()?
    else {
        return Err(out_of_turn());
    };
    fs::create_dir(LAYER)?;
    mount("tmpfs", Path::new(LAYER), MS_NOSUID | MS_NODEV, LAYER_LIMITS)?;
    require_attributes(Path::new(LAYER))?;
    let shared_memory = Path::new(LAYER).join("shm");
    fs::create_dir(&shared_memory)?;
    // They are the machine's own, whose modes a server that runs as root could otherwise change.
    for device in DEVICES {
        let flags = MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | MS_NOEXEC;
        mount("", &Path::new("/dev").join(device), flags, "")?;
    }
    let overlays = build(&view)?;
    let authority_file = Path::new(LAYER).join("authority.pem");
    if let Some(certificate) = &authority {
        fs::write(&authority_file, certificate)?;
        resolve_names_on_loopback()?;
    }
    let mut passed = vec![File::open(LAYER)?.into()];
    passed.extend(stand_in::open_sockets(&ports, authority.is_some())?);
    channel
        .send(&Message::Mounted { overlays }, &Vec::from_iter(passed.iter().map(AsFd::as_fd)))?;

    let mut enter = Command::new(bubblewrap);
    enter.args(["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts"]);
    enter.args(["--uid", &user.to_string(), "--gid", &group.to_string(), "--cap-drop", "ALL"]);
    enter.args(["--as-pid-1", "--new-session", "--die-with-parent"]);
    enter.arg("--bind").arg(inside(Path::new("/"))).arg("/");
    // bubblewrap leaves /proc/sys writable, where root needs no capability to change the machine.
    enter.args(["--proc", "/proc", "--remount-ro", "/proc"]);
    enter.args(["--dev", "/dev", "--ro-bind-try", "/sys", "/sys"]);
    enter.arg("--ro-bind").arg(std::env::current_exe()?).arg(OWN_EXECUTABLE);
    enter.arg("--ro-bind-try").arg(authority_file).arg(AUTHORITY_FILE);
    // bubblewrap's /dev is memory without a limit, so only the layer may be written to there.
    enter.arg("--bind").arg(shared_memory).args(["/dev/shm", "--remount-ro", "/dev"]);
    Err(enter.arg("--chdir").arg(&view.cwd).args([OWN_EXECUTABLE, INIT_STAGE]).exec())
}

/// Where the file is a link into a hidden folder, resolvers ask loopback by themselves.
fn resolve_names_on_loopback() -> io::Result<()> {
    let place = Path::new("/etc/resolv.conf").canonicalize().ok().map(|real| inside(&real));
    let Some(place) = place.filter(|it| it.is_file()) else { return Ok(()) };
    let own = Path::new(LAYER).join("resolv.conf");
    fs::write(&own, "nameserver 127.0.0.1\n")?;
    mount(own, &place, MS_BIND, "")
}

/// An overlay needs these to remove a folder. Without them a sound tool would fail with `EIO`.
fn require_attributes(folder: &Path) -> io::Result<()> {
    setxattr(folder, "user.mcpbench", b"", XattrFlags::empty()).map_err(|cause| {
        io::Error::other(format!("an overlay needs user attributes on tmpfs: {cause}"))
    })
}

fn build(view: &View) -> io::Result<Vec<PathBuf>> {
    let mut boundaries = mount_points(&fs::read("/proc/self/mountinfo")?);
    boundaries.extend(view.home.clone());
    let mut builder = Builder { view, boundaries, overlays: Vec::new(), copied_bytes: 0 };
    for folder in SPECIAL {
        fs::create_dir_all(inside(Path::new(folder)))?;
    }
    // A folder sorts before what is in it.
    for path in &view.shown {
        builder.show(path)?;
    }
    let own = view.shown.iter().chain(&view.folders).filter(|it| is_own(it));
    let own_folders = own.filter_map(|it| it.ancestors().find(|it| it.is_dir()));
    for folder in own_folders.collect::<BTreeSet<_>>() {
        if builder.is_below_foreign_folder(folder) {
            builder.overlay(folder, &fs::metadata(folder)?)?;
        }
    }
    for folder in view.folders.iter().filter(|it| !builder.is_covered(it)) {
        fs::create_dir_all(inside(folder))?;
    }
    for (link, target) in view.links.iter().filter(|(it, _)| !builder.is_covered(it)) {
        place(link, |place| symlink(target, place))?;
    }
    Ok(builder.overlays)
}

impl Builder<'_> {
    fn is_covered(&self, path: &Path) -> bool {
        SPECIAL.iter().any(|it| path.starts_with(it))
            || self.overlays.iter().any(|it| path.starts_with(it))
    }

    /// A write copies all folders above it into the layer, which fails for those of another user.
    /// An overlay of its own spares `folder` that.
    fn is_below_foreign_folder(&self, folder: &Path) -> bool {
        let has_overlay = |it: &Path| self.overlays.iter().any(|overlay| overlay == it);
        folder.ancestors().any(has_overlay)
            && folder.ancestors().take_while(|it| !has_overlay(it)).any(|it| !is_own(it))
    }

    /// Sockets, pipes and devices are left out, and so is what the user cannot read.
    fn show(&mut self, path: &Path) -> io::Result<()> {
        let Ok(found) = fs::symlink_metadata(path) else { return Ok(()) };
        if self.is_covered(path) || self.view.home.as_deref() == Some(path) {
            Ok(())
        } else if found.is_symlink() {
            place(path, |place| symlink(fs::read_link(path)?, place))
        } else if found.is_file() && File::open(path).is_ok() {
            self.show_file(path, &found)
        } else if let Ok(entries) = fs::read_dir(path) {
            fs::create_dir_all(inside(path))?;
            if self.boundaries.iter().any(|it| it != path && it.starts_with(path)) {
                entries.flatten().try_for_each(|entry| self.show(&entry.path()))
            } else {
                self.overlay(path, &found).map_err(|cause| {
                    io::Error::other(format!("no overlay on {}: {cause}", path.display()))
                })
            }
        } else {
            Ok(())
        }
    }

    fn show_file(&mut self, path: &Path, found: &fs::Metadata) -> io::Result<()> {
        let is_program = found.permissions().mode() & 0o111 != 0;
        if is_program || self.copied_bytes + found.len() > COPIED_BYTES {
            return place(path, |place| {
                File::create(place)?;
                mount(path, place, MS_BIND, "")
            });
        }
        self.copied_bytes += found.len();
        place(path, |place| fs::copy(path, place).map(drop))
    }

    fn overlay(&mut self, folder: &Path, found: &fs::Metadata) -> io::Result<()> {
        let number = self.overlays.len();
        if number == MOST_OVERLAYS {
            return Err(io::Error::other("more than 1,000 folders would need one"));
        }
        let [upper, work] = ["upper", "work"].map(|part| format!("{LAYER}/{part}/{number}"));
        fs::create_dir_all(&upper)?;
        fs::create_dir_all(&work)?;
        fs::set_permissions(&upper, found.permissions())?;
        // The folder is named by its descriptor, since `,` and `:` have a meaning in the options.
        let lower = File::open(folder)?;
        let options = format!(
            "userxattr,lowerdir=/proc/self/fd/{},upperdir={upper},workdir={work}",
            lower.as_raw_fd()
        );
        mount("overlay", &inside(folder), MS_NOSUID | MS_NODEV, &options)?;
        self.overlays.push(folder.into());
        Ok(())
    }
}

/// In this stage the user and their group have the id 0, and all others are unknown.
fn is_own(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|it| it.uid() == 0 && it.gid() == 0)
}

/// `source` is a kind of file system, or the file to bind.
fn mount(
    source: impl AsRef<OsStr>,
    place: &Path,
    flags: libc::c_ulong,
    options: &str,
) -> io::Result<()> {
    let text = |text: &OsStr| CString::new(text.as_bytes());
    let (source, place, options) =
        (text(source.as_ref())?, text(place.as_ref())?, text(options.as_ref())?);
    // SAFETY: each pointer is to a string that ends in a zero and outlives the call.
    let outcome = unsafe {
        libc::mount(
            source.as_ptr(),
            place.as_ptr(),
            source.as_ptr(),
            flags,
            options.as_ptr().cast(),
        )
    };
    if outcome == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

/// Where `path` is, before bubblewrap has made the new root the root.
fn inside(path: &Path) -> PathBuf {
    Path::new(LAYER).join("root").join(path.strip_prefix("/").unwrap_or(path))
}

/// Makes a file or link at `path`, unless there is one already.
fn place(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let place = inside(path);
    if fs::symlink_metadata(&place).is_ok() {
        return Ok(());
    }
    place.parent().map_or(Ok(()), fs::create_dir_all)?;
    make(&place).map_err(|cause| io::Error::other(format!("{}: {cause}", path.display())))
}

fn mount_points(mountinfo: &[u8]) -> Vec<PathBuf> {
    // A space, a tab, a line break and a backslash are written in octal.
    let unescape = |field: &[u8]| {
        let mut parts = field.split(|byte| *byte == b'\\');
        let mut bytes = parts.next().unwrap_or_default().to_vec();
        for (digits, rest) in parts.filter_map(|part| part.split_at_checked(3)) {
            bytes.push(digits.iter().fold(0, |sum, digit| sum << 3 | (digit & 7)));
            bytes.extend(rest);
        }
        PathBuf::from(OsString::from_vec(bytes))
    };
    let lines = mountinfo.split(|byte| *byte == b'\n');
    lines.filter_map(|line| line.split(|byte| *byte == b' ').nth(4)).map(unescape).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_system_without_user_attributes_is_refused_with_the_kernel_that_has_them() {
        let printed = require_attributes(Path::new("/proc/self/fd")).unwrap_err().to_string();
        let refusal = crate::sandbox::SandboxError::Refused(printed).to_string();
        assert!(refusal.contains("Linux 6.6 or later"), "{refusal}");
    }

    #[test]
    fn a_mount_point_may_have_a_space_in_its_name() {
        let table = b"32 2 254:0 / / rw - ext4 /dev/vda rw\n33 32 0:29 / /mnt/my\\040disk ro - tmpfs t ro\n";
        assert_eq!(mount_points(table), [Path::new("/"), Path::new("/mnt/my disk")]);
    }
}
