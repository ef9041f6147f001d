//! The base tools against a real `sshd` on this machine. The agent's own folder stays empty, so
//! each result has come through the connection.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::Duration;

use pi::prelude::*;
use pi::testing::{Setup, Test};
use tempfile::TempDir;

/// A server that takes one key, and the project that it serves.
struct Host {
    sshd: Child,
    folder: TempDir,
    project: PathBuf,
}

impl Host {
    fn start() -> Result<Self> {
        let folder = TempDir::with_prefix("pi-sshd-")?;
        let root = folder.path().canonicalize()?;
        for key in ["host_key", "user_key"] {
            let mut keygen = Command::new("ssh-keygen");
            keygen.args(["-q", "-t", "ed25519", "-N", "", "-f"]);
            ensure!(keygen.arg(root.join(key)).status()?.success());
        }
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let path = root.display();
        let server_config = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {path}/host_key\n\
             AuthorizedKeysFile {path}/user_key.pub\nStrictModes no\nPidFile none\n\
             SetEnv HOME={path}\n\
             PasswordAuthentication no\nKbdInteractiveAuthentication no\nLogLevel ERROR\n"
        );
        let client_config = format!(
            "Host box\nHostName 127.0.0.1\nPort {port}\nIdentityFile {path}/user_key\n\
             IdentitiesOnly yes\nUserKnownHostsFile {path}/known_hosts\n\
             StrictHostKeyChecking accept-new\nLogLevel ERROR\n"
        );
        fs::write(root.join("sshd_config"), server_config)?;
        fs::write(root.join("ssh_config"), client_config)?;
        let project = root.join("it's a project");
        fs::create_dir(&project)?;

        let program = std::env::var("SSHD").context("set SSHD to the full path of `sshd`")?;
        let mut sshd = Command::new(program);
        sshd.args(["-D", "-e", "-f"]).arg(root.join("sshd_config"));
        let mut host = Self {
            sshd: sshd.spawn()?,
            folder,
            project,
        };
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            ensure!(host.sshd.try_wait()?.is_none(), "sshd did not start");
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(host)
    }

    fn setup(&self, folder: &Path) -> Setup {
        let config = self.folder.path().join("ssh_config");
        Test::setup(pi::extensions![pi_extensions::standard, ssh])
            .tools(["+grep", "+find", "+ls"])
            .flag("ssh", &format!("box:{}", folder.display()))
            .flag("ssh-config", &config.to_string_lossy())
    }

    async fn agent(&self) -> Result<Test> {
        self.setup(&self.project).start().await
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.sshd.kill();
        let _ = self.sshd.wait();
    }
}

async fn result_of(test: &Test, tool: &str, arguments: Value) -> Result<String> {
    Ok(test.call(tool, arguments).await?.to_text())
}

#[pi::test]
async fn every_base_tool_works_on_the_host() -> Result<()> {
    let host = Host::start()?;
    fs::write(host.project.join(".gitignore"), "noise.txt\n")?;
    fs::write(host.project.join("noise.txt"), "two\n")?;
    let test = host.agent().await?;
    let name = "new folder/$(a) 'b'.txt";
    let file = host.project.join(name);

    let write = json!({ "path": name, "content": "one\n" });
    test.call("write", write).await?;
    assert_eq!(fs::read_to_string(&file)?, "one\n");

    fs::set_permissions(&file, fs::Permissions::from_mode(0o750))?;
    let edit = json!({ "path": name, "edits": [{ "oldText": "one", "newText": "two" }] });
    test.call("edit", edit).await?;
    assert_eq!(fs::read_to_string(&file)?, "two\n");
    assert_eq!(file.metadata()?.permissions().mode() & 0o777, 0o750);

    let read = result_of(&test, "read", json!({ "path": name })).await?;
    assert_eq!(read, "two\n");
    let matches = result_of(&test, "grep", json!({ "pattern": "tw." })).await?;
    assert_eq!(matches, format!("{name}:1: two"));
    let found = result_of(&test, "find", json!({ "pattern": "*.txt" })).await?;
    assert_eq!(found, name);
    let listed = result_of(&test, "ls", json!({})).await?;
    assert_eq!(listed, ".gitignore\nnew folder/\nnoise.txt");

    let command = "pwd; echo ${SSH_CONNECTION%% *} $AI_AGENT >&2; exit 3";
    let printed = result_of(&test, "bash", json!({ "command": command })).await?;
    let project = host.project.display().to_string();
    assert_eq!(
        printed,
        format!("{project}\n127.0.0.1 pi\n\n[Exit status 3.]")
    );

    let missing = result_of(&test, "read", json!({ "path": "missing" })).await?;
    assert!(missing.contains("No such file"), "{missing}");
    assert!(test.requests()[0].system_prompt.contains(&project));
    assert_eq!(test.cwd().read_dir()?.count(), 0);
    assert!(test.dialogs().is_empty());
    Ok(())
}

#[pi::test]
async fn the_guard_judges_the_hosts_files_and_asks_once() -> Result<()> {
    let host = Host::start()?;
    fs::write(host.project.join(".env"), "API_TOKEN=q81kdPa77xxZ\n")?;
    let test = host.agent().await?;

    let search = json!({ "command": "grep -r API ." });
    let found = result_of(&test, "bash", search).await?;
    assert!(found.contains("[pi-secret:API_TOKEN]"), "{found}");

    test.answer("No").answer("Yes, this once");
    test.call("bash", json!({ "command": "rm .e*" })).await?;
    assert!(host.project.join(".env").exists());
    test.call("bash", json!({ "command": "rm .e*" })).await?;
    assert!(!host.project.join(".env").exists());
    assert_eq!(test.dialogs().len(), 2);

    // Only git on the host can tell that the first glob takes a tracked file and the second none.
    let command = "touch a.py a.pyc && git init --quiet && git add a.py";
    test.call("bash", json!({ "command": command })).await?;
    test.answer("No");
    for glob in ["*.py", "*.pyc"] {
        let command = format!("find . -name '{glob}' -delete");
        test.call("bash", json!({ "command": command })).await?;
    }
    assert!(host.project.join("a.py").exists());
    assert!(!host.project.join("a.pyc").exists());
    assert_eq!(test.dialogs().len(), 3);
    Ok(())
}

#[pi::test]
async fn a_time_out_ends_the_command_on_the_host() -> Result<()> {
    let host = Host::start()?;
    let test = host.agent().await?;
    let command = "echo $$ >pid; exec sleep 60";
    let call = json!({ "command": command, "timeout": 3 });
    assert!(result_of(&test, "bash", call).await?.contains("time-out"));

    let pid = fs::read_to_string(host.project.join("pid"))?;
    // The link is gone as soon as the process has ended, also before it is reaped.
    let program = Path::new("/proc").join(pid.trim()).join("exe");
    test.until(|_| !program.exists()).await;
    Ok(())
}

#[pi::test]
async fn nothing_runs_here_if_the_hosts_folder_is_missing() -> Result<()> {
    let host = Host::start()?;
    let Err(error) = host.setup(&host.project.join("missing")).start().await else {
        bail!("the agent started");
    };
    let message = format!("{error:#}");
    assert!(message.contains("No such file or directory"), "{message}");
    Ok(())
}
