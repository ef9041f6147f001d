//! A tool whose output may be long: the model gets its start, and the rest is in a file.

use pi::Keep;
use pi::prelude::*;

pi::extension!("git-log");

#[pi::params]
struct Log {
    /// The file or folder whose history to show.
    path: String,
}

/// List the commits that have changed a path, with the newest first.
#[pi::tool(reads = path, idempotent)]
async fn git_log(log: Log, ctx: Context) -> Result<ToolOutput> {
    let output = ctx
        .exec("git", ["log", "--format=%h %s%n%b", "--", &log.path])
        .await?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    ctx.cut_output(&String::from_utf8_lossy(&output.stdout), Keep::Start)
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    #[pi::test]
    async fn a_long_log_is_cut_and_saved() -> Result<()> {
        let message = format!("First\n\n{}The end", "more\n".repeat(3000));
        let test = Test::setup(pi::extensions![super])
            .file("message", message)
            .start()
            .await?;
        let script = "git init -q && git add . && \
                      git -c user.name=A -c user.email=a@example.com commit -qF message";
        assert!(
            test.context()
                .exec("sh", ["-c", script])
                .await?
                .status
                .success()
        );

        let output = test.call("git_log", json!({ "path": "." })).await?;
        assert!(
            output
                .to_text()
                .contains("more\n\n[This is the start of the output.")
        );
        let path = output.details["fullOutputPath"]
            .as_str()
            .context("no file")?;
        assert!(std::fs::read_to_string(path)?.contains("The end"));
        Ok(())
    }
}
