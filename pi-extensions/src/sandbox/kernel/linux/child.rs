//! What a command's process does to itself between `fork` and `exec`.
//!
//! Another thread may have held any lock at the fork, also the allocator's. So all is prepared
//! before, and the code here only makes system calls.

#![expect(
    unsafe_code,
    reason = "only a process with one thread can enter a user namespace, and that takes `pre_exec`"
)]

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::sync::{Arc, OnceLock};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, Timespec, Timestamps};
use rustix::io::Errno;
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags};
use rustix::net::{AddressFamily, SocketFlags, SocketType};
use rustix::thread::{self, CapabilitySet, UnshareFlags};
use seccompiler::BpfProgram;

use super::broker::Interception;
use super::mounts::{Mount, Namespaces};

// From the kernel's `linux/mount.h` and `linux/fcntl.h`.
const MOUNT_ATTR_RDONLY: u64 = 0x1;
const MOUNT_ATTR_NODEV: u64 = 0x4;
const AT_RECURSIVE: libc::c_uint = 0x8000;

/// What root keeps. With the others it could undo the mounts, or reach files past them.
const KEPT_CAPABILITIES: CapabilitySet = CapabilitySet::AUDIT_WRITE
    .union(CapabilitySet::CHOWN)
    .union(CapabilitySet::DAC_OVERRIDE)
    .union(CapabilitySet::FOWNER)
    .union(CapabilitySet::FSETID)
    .union(CapabilitySet::KILL)
    .union(CapabilitySet::NET_BIND_SERVICE)
    .union(CapabilitySet::NET_RAW)
    .union(CapabilitySet::SETGID)
    .union(CapabilitySet::SETUID)
    .union(CapabilitySet::SYS_CHROOT);

#[derive(Default)]
pub struct Restrictions {
    pub namespaces: Option<Namespaces>,
    pub ruleset: Option<OwnedFd>,
    pub filter: Option<BpfProgram>,
    pub interception: Option<Interception>,
}

/// If any restriction cannot be applied, the command does not start.
pub fn restrict(command: &mut pi::tokio::process::Command, restrictions: Arc<Restrictions>) {
    // SAFETY: `apply` neither allocates nor takes a lock.
    unsafe { command.pre_exec(move || apply(&restrictions)) };
}

pub fn can_enter(namespaces: Namespaces) -> bool {
    // SAFETY: `enter` neither allocates nor takes a lock.
    unsafe { succeeds_in_child(move || enter(&namespaces)) }
}

/// Whether the broker's trial gets to refuse a call. Only one process can listen to another's calls,
/// and a system may forbid reading their arguments.
pub fn can_intercept(trial: Interception) -> bool {
    let is_refused = move || {
        thread::set_no_new_privs(true)?;
        trial.install()?;
        let unchanged = Timespec {
            tv_sec: 0,
            tv_nsec: rustix::fs::UTIME_OMIT,
        };
        let times = Timestamps {
            last_access: unchanged,
            last_modification: unchanged,
        };
        match rustix::fs::utimensat(CWD, c"/", &times, AtFlags::empty()) {
            Err(Errno::PERM) => Ok(()),
            _ => Err(Errno::NOSYS.into()),
        }
    };
    // SAFETY: It neither allocates nor takes a lock.
    unsafe { succeeds_in_child(is_refused) }
}

/// Tries `steps` in a process that ends before it runs any program.
///
/// # Safety
///
/// `steps` must neither allocate nor take a lock.
unsafe fn succeeds_in_child(steps: impl Fn() -> io::Result<()> + Send + Sync + 'static) -> bool {
    let mut trial = std::process::Command::new("/bin/sh");
    // It would complain there if we ended before hearing its answer.
    trial.stderr(std::process::Stdio::null());
    let try_and_stop = move || {
        steps()?;
        Err(Errno::CANCELED.into())
    };
    // SAFETY: The caller vouches for `steps`.
    unsafe { trial.pre_exec(try_and_stop) };
    trial
        .status()
        .is_err_and(|error| error.raw_os_error() == Some(libc::ECANCELED))
}

fn apply(restrictions: &Restrictions) -> io::Result<()> {
    if let Some(namespaces) = &restrictions.namespaces {
        enter(namespaces)?;
    }
    // After this, no program gets back a capability that is dropped.
    thread::set_no_new_privs(true)?;
    let mut capabilities = thread::capabilities(None)?;
    capabilities.effective &= KEPT_CAPABILITIES;
    capabilities.permitted &= KEPT_CAPABILITIES;
    capabilities.inheritable &= KEPT_CAPABILITIES;
    thread::set_capabilities(None, capabilities)?;

    if let Some(ruleset) = &restrictions.ruleset {
        // SAFETY: The call takes a descriptor and flags, and touches no memory.
        check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) })?;
    }
    if let Some(filter) = &restrictions.filter {
        seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error())?;
    }
    if let Some(interception) = &restrictions.interception {
        interception.install()?;
    }
    Ok(())
}

fn enter(namespaces: &Namespaces) -> io::Result<()> {
    // SAFETY: The hazard is in `UnshareFlags::FILES`, which is not among the flags.
    unsafe { thread::unshare_unsafe(namespaces.flags) }?;
    if let Some([users, groups]) = &namespaces.id_maps {
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", users)?;
        write(c"/proc/self/gid_map", groups)?;
    }
    if namespaces.flags.contains(UnshareFlags::NEWNET) {
        start_loopback()?;
    }

    // Without this, root's mounts would show up in the rest of the system.
    mount::mount_change(
        c"/",
        MountPropagationFlags::PRIVATE | MountPropagationFlags::REC,
    )?;
    for (path, kind) in &namespaces.mounts {
        if let Mount::Writable(copy) = kind {
            unless_removed(copy_mounts(path, copy))?;
        }
    }
    if namespaces.is_root_read_only {
        set_attributes(c"/", MOUNT_ATTR_RDONLY, AT_RECURSIVE)?;
    }
    for (path, kind) in &namespaces.mounts {
        unless_removed(add_mount(path, kind))?;
    }
    // The working folder is still the one below the new mounts.
    Ok(rustix::process::chdir(&*namespaces.cwd)?)
}

/// A path may have been removed since the policy was made.
fn unless_removed(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

fn copy_mounts(path: &CStr, copy: &OnceLock<OwnedFd>) -> io::Result<()> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE;
    let mounts = mount::open_tree(CWD, path, flags)?;
    // Only this process uses the cell, so no other thread can have held it at the fork.
    copy.get_or_init(|| mounts);
    Ok(())
}

fn add_mount(path: &CStr, kind: &Mount) -> io::Result<()> {
    match kind {
        Mount::Writable(copy) => {
            let mounts = copy.get().ok_or(io::ErrorKind::NotFound)?;
            Ok(mount::move_mount(
                mounts,
                c"",
                CWD,
                path,
                MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH,
            )?)
        }
        Mount::ReadOnly => {
            mount::mount_bind_recursive(path, path)?;
            set_attributes(path, MOUNT_ATTR_RDONLY, AT_RECURSIVE)
        }
        Mount::Immovable => Ok(mount::mount_bind_recursive(path, path)?),
        Mount::HiddenFolder => Ok(mount::mount(
            c"sandbox",
            path,
            c"tmpfs",
            MountFlags::RDONLY,
            c"mode=0",
        )?),
        Mount::HiddenFile => {
            // A device on a mount without devices fails to open, where an empty file would mislead.
            mount::mount_bind(c"/dev/null", path)?;
            set_attributes(path, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV, 0)
        }
    }
}

fn set_attributes(path: &CStr, set: u64, flags: libc::c_uint) -> io::Result<()> {
    // This is `struct mount_attr`, whose last three fields are unused here.
    let attributes: [u64; 4] = [set, 0, 0, 0];
    let size = size_of_val(&attributes);
    // SAFETY: The kernel only reads the path, and `size` bytes of the attributes.
    check(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path.as_ptr(),
            flags,
            attributes.as_ptr(),
            size,
        )
    })
}

/// A command can then still talk to a server that it starts itself.
fn start_loopback() -> io::Result<()> {
    let socket = rustix::net::socket_with(
        AddressFamily::INET,
        SocketType::DGRAM,
        SocketFlags::CLOEXEC,
        None,
    )?;
    let mut request = libc::ifreq {
        ifr_name: [0; libc::IFNAMSIZ],
        ifr_ifru: libc::__c_anonymous_ifr_ifru {
            ifru_flags: libc::IFF_UP as libc::c_short,
        },
    };
    request.ifr_name[..2].copy_from_slice(&b"lo".map(|letter| letter as libc::c_char));
    // SAFETY: This request reads one `ifreq`.
    check(unsafe {
        libc::syscall(
            libc::SYS_ioctl,
            socket.as_raw_fd(),
            libc::SIOCSIFFLAGS,
            &raw const request,
        )
    })
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    rustix::io::write(file, text.as_bytes())?;
    Ok(())
}

fn check(status: libc::c_long) -> io::Result<()> {
    if status < 0 {
        return Err(io::Error::last_os_error());
    }
    Ok(())
}
