//! Refuses what the policy forbids and Landlock may not cover.
//!
//! The kernel looks a path up again after the check. So this stops mistakes, and not a program that
//! sets out to change the path in between.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::AtFlags;
use rustix::io::Errno;

use super::caller::{Caller, Found};
use super::calls::{Address, Call, Name};
use super::listener::Answer;
use crate::confinement::Access;
use crate::sandbox::policy::Policy;

pub const REFUSAL: Answer = Answer::Failed(Errno::PERM);

pub fn answer(call: Call, caller: &Caller, policy: &Policy) -> io::Result<Option<Answer>> {
    let is_refused = match call {
        Call::ChangeMetadata(name) | Call::Truncate(name, _) => {
            !may_change(&file_to_judge(caller, name)?, policy)
        }
        Call::Connect(address, length) => {
            let socket = find_socket(caller, address, length)?;
            socket.is_some_and(|socket| policy.access(&socket.path) == Access::None)
        }
        _ => false,
    };
    Ok(is_refused.then_some(REFUSAL))
}

/// With Yama, we cannot read the path of a process that has outlived its parent. The folder that it
/// starts in then stands for it, which still stops a recursive `chmod`.
fn file_to_judge(caller: &Caller, name: Name) -> io::Result<Found> {
    match caller.find(name) {
        Err(_) if name.descriptor != libc::AT_FDCWD && !caller.is_readable() => {
            caller.find(Name { path: None, ..name })
        }
        result => result,
    }
}

fn may_change(file: &Found, policy: &Policy) -> bool {
    // Scripts `touch` a log file that may be this one.
    if !file.has_path() || file.path == Path::new("/dev/null") {
        return true;
    }
    // A protected path in an open folder can be written in any case, and is compared afterwards.
    policy.access(&file.path) == Access::Write || policy.is_in_open_folder(&file.path)
}

/// `None` if the address is not a path.
fn find_socket(caller: &Caller, address: Address, length: usize) -> io::Result<Option<Found>> {
    let bytes = caller.read(address, length.min(size_of::<libc::sockaddr_un>()))?;
    let family = libc::AF_UNIX as libc::sa_family_t;
    let Some(rest) = bytes.strip_prefix(&family.to_ne_bytes()) else {
        return Ok(None);
    };
    let path = rest.split(|&byte| byte == 0).next().unwrap_or_default();
    if path.is_empty() {
        return Ok(None);
    }
    let path = Path::new(OsStr::from_bytes(path));
    let socket = caller.find_at(libc::AT_FDCWD, path, AtFlags::empty())?;
    Ok(Some(socket))
}
