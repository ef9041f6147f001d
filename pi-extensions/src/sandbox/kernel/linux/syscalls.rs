//! The system calls that neither Landlock nor a namespace stops, as a seccomp filter.

use std::collections::BTreeMap;

use pi::prelude::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::broker::calls;
use crate::sandbox::policy::Policy;

/// `None` if no call has to be refused.
pub fn filter(policy: &Policy, has_namespaces: bool) -> Result<Option<BpfProgram>> {
    let mut refused: BTreeMap<i64, Vec<SeccompRule>> = BTreeMap::new();
    let family = |comparison| -> Result<Vec<SeccompRule>> {
        let condition =
            SeccompCondition::new(0, SeccompCmpArgLen::Dword, comparison, libc::AF_UNIX as u64)?;
        Ok(vec![SeccompRule::new(vec![condition])?])
    };
    // A network namespace closes the network, but not the sockets in the file system. Through one
    // of those, plan mode could change a database. A call without rules is always refused.
    let socket_rules = match (policy.is_read_only, has_namespaces) {
        (true, true) => family(SeccompCmpOp::Eq)?,
        (true, false) => Vec::new(),
        (false, false) if !policy.has_network => family(SeccompCmpOp::Ne)?,
        (false, _) => return Ok(None),
    };
    refused.insert(number(libc::SYS_socket), socket_rules);
    // This would open sockets past the filter.
    refused.insert(number(libc::SYS_io_uring_setup), Vec::new());
    if policy.is_read_only && !has_namespaces {
        for call in calls::numbers(&[calls::METADATA, calls::OLD_METADATA]) {
            refused.insert(number(call), Vec::new());
        }
    }

    let refusal = SeccompAction::Errno(libc::EPERM as u32);
    let filter = SeccompFilter::new(
        refused,
        SeccompAction::Allow,
        refusal,
        std::env::consts::ARCH.try_into()?,
    )?;
    Ok(Some(filter.try_into()?))
}

/// The C type has 32 bits on some processors.
fn number(call: impl Into<i64>) -> i64 {
    call.into()
}
