//! Runs scripts on the host with the `ssh` program.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

pub struct Connection {
    host: String,
    /// The options that every `ssh` gets.
    options: Vec<OsString>,
    /// Holds the socket through which all accesses to files share one login.
    socket_folder: TempDir,
}

impl Connection {
    pub fn new(host: &str, config: Option<&Path>) -> io::Result<Self> {
        let mut options: Vec<OsString> = Vec::new();
        // `ssh` must not ask for a password, because the terminal belongs to the agent. The time
        // limits keep a call from waiting for ever on a host that has gone away.
        for option in [
            "BatchMode=yes",
            "ConnectTimeout=15",
            "ServerAliveInterval=15",
        ] {
            options.extend(["-o".into(), option.into()]);
        }
        if let Some(config) = config {
            options.extend(["-F".into(), config.into()]);
        }
        Ok(Self {
            host: host.into(),
            options,
            socket_folder: TempDir::with_prefix("pi-ssh-")?,
        })
    }

    /// The arguments with which `ssh` runs a bash script. In it, `$1` and so on are `values`.
    pub fn arguments(&self, script: &str, values: &[&OsStr]) -> io::Result<Vec<OsString>> {
        // The word after the script becomes its `$0`.
        let mut words = vec!["exec", "bash", "-c", script, "pi"];
        for value in values {
            words.push(value.to_str().ok_or(ErrorKind::InvalidFilename)?);
        }
        // The login shell on the host reads this line.
        let line = shlex::try_join(words).map_err(io::Error::other)?;

        let mut arguments = self.options.clone();
        arguments.extend(["-T", "--", &self.host, &line].map(OsString::from));
        Ok(arguments)
    }

    /// Runs a script to its end, and returns its output.
    pub fn run(&self, script: &str, values: &[&OsStr], input: &[u8]) -> io::Result<Vec<u8>> {
        // The locale makes errors English, because their kind is told from their text below.
        let script = format!("export LC_ALL=C\n{script}");
        let mut ssh = self
            .shared_ssh()
            .args(["-o", "ControlMaster=auto", "-o", "ControlPersist=60"])
            .args(self.arguments(&script, values)?)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        if let Some(mut stdin) = ssh.stdin.take() {
            // If the script ends before it has read all, its status says why.
            let _ = stdin.write_all(input);
        }
        let output = ssh.wait_with_output()?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let message = String::from_utf8_lossy(&output.stderr).trim().to_owned();
        let kind = if message.ends_with("No such file or directory") {
            ErrorKind::NotFound
        } else {
            ErrorKind::Other
        };
        Err(io::Error::new(kind, message))
    }

    /// The variables that a command gets in `folder`.
    pub fn variables_in(&self, folder: &str) -> io::Result<HashMap<String, OsString>> {
        let folder = folder.strip_prefix("~/").unwrap_or(folder);
        let output = self.run(r#"cd -P -- "$1" && env -0"#, &[folder.as_ref()], b"")?;
        let mut variables = HashMap::new();
        for assignment in String::from_utf8_lossy(&output).split('\0') {
            if let Some((name, value)) = assignment.split_once('=') {
                variables.insert(name.into(), value.into());
            }
        }
        Ok(variables)
    }

    fn shared_ssh(&self) -> Command {
        let mut ssh = Command::new("ssh");
        ssh.arg("-S").arg(self.socket_folder.path().join("socket"));
        ssh
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // If this fails, the shared login ends by itself after a minute.
        let mut ssh = self.shared_ssh();
        ssh.args(&self.options)
            .args(["-O", "exit", "--", &self.host]);
        let _ = ssh.output();
    }
}
