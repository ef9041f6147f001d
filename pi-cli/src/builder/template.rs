//! An extension of the Pi coding agent. `pi ext guide` prints the guide, and `pi ext doc ITEM`
//! the signature and docs of any item.

use pi::prelude::*;

pi::extension!("template");

#[pi::params]
struct Greeting {
    /// Who to greet.
    name: String,
}

/// Greet someone by name.
#[pi::tool(snippet = "Greet someone")]
async fn template_greet(params: Greeting, count: State<u32>) -> Result<String> {
    *count.lock() += 1;
    Ok(format!("Hello, {}!", params.name))
}

/// Show how many greetings there have been.
#[pi::command(name = "template")]
async fn show_count(_args: String, count: State<u32>, ctx: CommandContext) {
    ctx.ui()
        .notify(format!("Greetings so far: {}", count.lock()));
}

#[pi::on("tool_call", tool = "template_greet")]
async fn refuse_nobody(params: &Greeting) -> Verdict {
    match params.name.as_str() {
        "nobody" => Verdict::block("there is nobody to greet"),
        _ => Verdict::Allow,
    }
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::Test;

    #[pi::test]
    async fn greets_somebody_and_counts() -> Result<()> {
        let test = Test::start(pi::extensions![super]).await?;
        let greet = |name| test.call("template_greet", json!({ "name": name }));
        assert_eq!(greet("Ada").await?.to_text(), "Hello, Ada!");
        assert!(greet("nobody").await?.is_error);
        test.prompt("/template").await?;
        assert_eq!(test.notices(), ["Greetings so far: 1"]);
        Ok(())
    }
}
