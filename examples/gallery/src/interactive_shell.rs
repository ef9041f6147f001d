//! Gives the terminal to `!vim`, `!htop` and the like, and to any `!i COMMAND`.

use pi::message::ShellResult;
use pi::prelude::*;

pi::extension!("interactive-shell");

const PROGRAMS: [&str; 8] = ["vi", "vim", "nvim", "nano", "less", "man", "top", "htop"];

#[pi::on("user_bash")]
async fn lend_terminal(run: &UserBash, ctx: Context) -> Result<ShellFlow> {
    let program = run.command.split_whitespace().next().unwrap_or_default();
    let script = match run.command.strip_prefix("i ") {
        Some(script) => script,
        None if PROGRAMS.contains(&program) => &run.command,
        None => return Ok(ShellFlow::Continue),
    };

    let status = ctx.ui().run_in_terminal(ctx.shell(script)?).await?;
    let result = ShellResult::new("(It ran in the terminal.)", status.code().unwrap_or(1));
    Ok(ShellFlow::Handled(result))
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    #[pi::test]
    async fn only_an_interactive_command_gets_the_terminal() -> Result<()> {
        let test = Test::start(pi::extensions![super]).await?;
        let screen = test.screen();
        screen
            .write("!i touch made\n")
            .await
            .expect("It ran in the terminal")
            .await;
        assert!(test.cwd().join("made").exists());

        screen
            .write("!echo usual output\n")
            .await
            .expect("\nusual output")
            .await;
        Ok(())
    }
}
