//! An `async` tool with settings, a defaulted param and progress.
//!
//! It posts `{"q": QUERY, "limit": TOP_K}` to the URL in `settings.json`:
//! `"http-search": { "url": "https://…" }`.

#![forbid(unsafe_code)]

use std::time::Duration;

use pi::prelude::*;

pi::extension!("http-search");

#[pi::data]
struct Service {
    url: String,
}

#[pi::params]
#[serde(rename_all = "camelCase")]
struct Search {
    /// What to look for.
    query: String,
    /// The most results to return.
    #[param(default = 5, min = 1, max = 50)]
    top_k: u8,
}

/// Search the user's own search service.
#[pi::tool(inactive, snippet = "Search for current information")]
async fn search(params: Search, service: Settings<Service>, ctx: ToolContext) -> Result<String> {
    ctx.update(ToolOutput::text(format!("Searching for {}…", params.query)));
    let body = json!({ "q": params.query, "limit": params.top_k }).to_string();
    let client = reqwest::Client::builder()
        .timeout(Duration::from_secs(30))
        .build()?;
    // Cancellation needs no code: an abort drops this future, and that closes the connection.
    let response = client
        .post(&service.url)
        .header("content-type", "application/json")
        .body(body)
        .send()
        .await?;
    Ok(response.error_for_status()?.text().await?)
}

#[cfg(test)]
mod tests {
    use pi::prelude::*;
    use pi::testing::{Test, call};
    use pi::tokio::io::AsyncReadExt;
    use pi::tokio::net::TcpListener;

    #[pi::test]
    async fn sends_the_default_and_hangs_up_on_abort() -> Result<()> {
        let service = TcpListener::bind("127.0.0.1:0").await?;
        let settings =
            json!({ "http-search": { "url": format!("http://{}", service.local_addr()?) } });
        let test = Test::setup(pi::extensions![crate])
            .settings(settings)
            .tools(["search"])
            .start()
            .await?;
        test.replies([call("search", json!({ "query": "crabs" }))]);
        test.agent().submit("Look it up".into()).await?;

        let (mut connection, _) = service.accept().await?;
        let mut request = Vec::new();
        while !request.ends_with(br#"{"q":"crabs","limit":5}"#) {
            ensure!(
                connection.read_buf(&mut request).await? > 0,
                "the request ended early"
            );
        }
        test.agent().abort();
        assert_eq!(connection.read_buf(&mut request).await?, 0);
        assert_eq!(test.agent().idle().await, RunOutcome::Aborted);
        Ok(())
    }
}
