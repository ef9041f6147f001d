//! The seccomp program that pauses calls for the broker.
//!
//! `seccompiler` has no action for that, and its programs kill a 32-bit process.

use std::io;
use std::mem::offset_of;

use libc::{c_long, seccomp_data, sock_filter};

pub fn program(
    paused: impl Iterator<Item = c_long>,
    unavailable: &[c_long],
) -> io::Result<Vec<sock_filter>> {
    let mut program = vec![
        load(offset_of!(seccomp_data, arch)),
        jump(architecture()?, 1, 0),
        finish(libc::SECCOMP_RET_ALLOW),
        load(offset_of!(seccomp_data, nr)),
    ];
    for call in paused {
        program.push(jump(call as u32, 0, 1));
        program.push(finish(libc::SECCOMP_RET_USER_NOTIF));
    }
    for &call in unavailable {
        program.push(jump(call as u32, 0, 1));
        program.push(finish(libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32));
    }
    program.push(finish(libc::SECCOMP_RET_ALLOW));
    Ok(program)
}

/// The numbers are from the kernel's `linux/audit.h`.
fn architecture() -> io::Result<u32> {
    match std::env::consts::ARCH {
        "x86_64" => Ok(0xC000_003E),
        "aarch64" => Ok(0xC000_00B7),
        _ => Err(io::ErrorKind::Unsupported.into()),
    }
}

fn load(offset: usize) -> sock_filter {
    instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset as u32)
}

/// Compares what was loaded with `value`, and skips that many instructions.
fn jump(value: u32, if_equal: u8, otherwise: u8) -> sock_filter {
    sock_filter {
        jt: if_equal,
        jf: otherwise,
        ..instruction(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, value)
    }
}

fn finish(action: u32) -> sock_filter {
    instruction(libc::BPF_RET | libc::BPF_K, action)
}

fn instruction(code: u32, operand: u32) -> sock_filter {
    sock_filter {
        code: code as u16,
        jt: 0,
        jf: 0,
        k: operand,
    }
}
