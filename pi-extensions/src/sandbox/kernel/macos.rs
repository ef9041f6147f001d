//! macOS's sandbox, through `sandbox-exec`. This code is type-checked, and has never been run.

use std::ffi::OsString;
use std::path::Path;
use std::process::Stdio;

use pi::environment::Command;
use pi::prelude::*;

use crate::confinement::Access;
use crate::sandbox::policy::Policy;

pub const WHY_NONE: &str = "`sandbox-exec` does not work here, as within another sandbox";

const PROGRAM: &str = "/usr/bin/sandbox-exec";

/// Of the rules that match, the last one decides.
const PROFILE: &str = r#"(version 1)
(allow default)
(deny file-write*)
(allow file-write* (regex #"^/dev/(null|zero|u?random|dtracehelper|ptmx|tty.*|fd/.*)$"))
(deny appleevent-send)
"#;

#[derive(Clone, Copy)]
pub struct Kernel;

impl Kernel {
    pub fn is_likely() -> bool {
        Path::new(PROGRAM).exists()
    }

    pub(super) fn probe() -> Option<Self> {
        let mut trial = std::process::Command::new(PROGRAM);
        trial
            .args(["-p", PROFILE, "/usr/bin/true"])
            .stdin(Stdio::null());
        trial.output().ok()?.status.success().then_some(Self)
    }

    pub fn name(self) -> &'static str {
        "sandbox-exec"
    }

    pub fn gaps(self) -> Vec<&'static str> {
        Vec::new()
    }

    pub fn protects_inner_paths(self) -> bool {
        true
    }

    pub fn allows_changes_around_private_paths(self) -> bool {
        true
    }

    pub fn hides_sockets(self) -> bool {
        true
    }

    pub fn stops_every_write(self) -> bool {
        true
    }

    pub fn confine(self, policy: &Policy, command: &mut Command) -> Result<()> {
        let mut profile = PROFILE.to_owned();
        let mut arguments: Vec<OsString> = Vec::new();
        if policy.is_read_only {
            profile += "(deny network*)\n";
        } else if !policy.has_network {
            profile += "(deny network-outbound (remote ip))\n(deny network-inbound (local ip))\n";
        }
        let mut rules = Vec::new();
        for (path, access) in &policy.rules {
            let rule = match access {
                Access::Write => "allow file-write*",
                Access::Read => "deny file-write*",
                Access::None => "deny file-read-data file-write* network-outbound",
            };
            rules.push((rule, "subpath", path));
        }
        for folder in &policy.immovable_folders {
            rules.push(("deny file-write-unlink", "literal", folder));
        }
        for (index, (rule, filter, path)) in rules.into_iter().enumerate() {
            // Paths are parameters, so that none is ever read as a part of the profile.
            profile += &format!("({rule} ({filter} (param \"PATH{index}\")))\n");
            let mut parameter = OsString::from(format!("-DPATH{index}="));
            parameter.push(path);
            arguments.push(parameter);
        }
        arguments.extend(["-p".into(), profile.into()]);
        arguments.push(std::mem::replace(&mut command.program, PROGRAM.into()));
        command.arguments.splice(..0, arguments);
        Ok(())
    }
}
