//! Makes up for what Landlock cannot express, where there are no namespaces. A seccomp filter pauses
//! some of a command's system calls, and a thread of ours answers them. See `seccomp_unotify(2)`.
//!
//! [`checks`] refuses calls that Landlock does not cover. [`proxy`] makes calls for the command that
//! Landlock would refuse only because a folder is split. Any other call goes on to the kernel, and
//! so does one whose arguments cannot be read. Landlock then decides.

mod caller;
pub mod calls;
mod checks;
mod filter;
mod identity;
mod listener;
mod proxy;

use std::io;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

use self::caller::Caller;
use self::calls::{Call, Table};
pub use self::listener::Interception;
use self::listener::{Answer, Listener};
use self::proxy::Proxy;
use crate::sandbox::policy::Policy;

/// Starts the broker of one command. Landlock lets that command write the paths in `granted`.
pub fn start(policy: &Policy, granted: &[PathBuf]) -> io::Result<Interception> {
    let policy = policy.clone();
    if policy.split_folders.is_empty() {
        return serve(calls::CHECKED, &[], move |call, caller| {
            checks::answer(call, caller, &policy)
        });
    }
    let proxy = Proxy::new(policy.layout.clone(), granted)?;
    serve(calls::ALL, calls::OPAQUE, move |call, caller| {
        if let Ok(Some(refusal)) = checks::answer(call, caller, &policy) {
            return Ok(Some(refusal));
        }
        proxy.answer(call, caller)
    })
}

/// Whether Yama lets a process trace only its descendants, as on Ubuntu. One that has outlived its
/// parent is no longer ours, so its paths cannot be read.
pub fn misses_orphans() -> bool {
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope");
    scope.is_ok_and(|scope| scope.trim() != "0")
}

/// A broker that refuses a change of metadata if it can find the file, and so shows that it works.
pub fn start_trial() -> io::Result<Interception> {
    serve(&[calls::METADATA], &[], |call, caller| {
        if let Call::ChangeMetadata(file) = call {
            caller.find(file)?;
        }
        Ok(Some(checks::REFUSAL))
    })
}

/// Has a thread answer the calls in `tables`, until the command's last process has ended.
fn serve(
    tables: &'static [Table],
    unavailable: &[libc::c_long],
    decide: impl Fn(Call, &Caller) -> io::Result<Option<Answer>> + Send + 'static,
) -> io::Result<Interception> {
    let program = filter::program(calls::numbers(tables), unavailable)?;
    let (ours, theirs) = UnixStream::pair()?;
    let answer_all = move || -> io::Result<()> {
        let listener = Listener::receive(ours)?;
        while let Some(request) = listener.next()? {
            let caller = Caller::new(&listener, &request);
            let call = calls::decode(tables, &request.data);
            let answer = call.and_then(|call| decide(call, &caller).ok().flatten());
            listener.respond(request.id, answer.unwrap_or(Answer::Continue));
        }
        Ok(())
    };
    std::thread::Builder::new()
        .name("sandbox-broker".into())
        .spawn(answer_all)?;
    Ok(Interception::new(program, theirs))
}
