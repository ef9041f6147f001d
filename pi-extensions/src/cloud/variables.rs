//! Reads the variables that configure a cloud.

use pi::prelude::*;
use pi::provider::Request;

/// The value of a variable that becomes part of a host name. A character such as `/`, `.` or `@`
/// would send the credentials to another host, so it is an error.
pub fn host_label(request: &Request, name: &str) -> Result<Option<String>> {
    let Some(value) = request.variable(name) else {
        return Ok(None);
    };
    check_host_label(&value, name)?;
    Ok(Some(value))
}

/// Fails unless `value` is one label of a host name. `source` says where it came from.
pub fn check_host_label(value: &str, source: &str) -> Result<()> {
    let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-';
    if value.is_empty() || !value.bytes().all(is_legal) {
        bail!("{source} may have only letters, digits and `-`, because it is part of a host name");
    }
    Ok(())
}
