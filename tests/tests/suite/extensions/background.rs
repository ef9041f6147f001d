//! Commands that go on while the model works.

use pi_tests::is_alive;

use crate::prelude::*;

async fn start() -> Result<Test> {
    Test::setup(pi::extensions![pi_extensions::background])
        .tools(["+job"])
        .start()
        .await
}

async fn job(test: &Test, request: Value) -> Result<String> {
    Ok(test.context().call_tool("job", request).await?.to_text())
}

/// Reads the first job's output until it has `part`.
async fn read_until(test: &Test, part: &str) -> Result<String> {
    let mut all = String::new();
    for _ in 0..10 {
        all += &job(test, json!({ "action": "output", "id": 1, "wait": 3 })).await?;
        if all.contains(part) {
            return Ok(all);
        }
    }
    bail!("no {part:?} in {all:?}")
}

#[pi::test]
async fn a_job_gives_each_output_once_and_is_stopped() -> Result<()> {
    let test = start().await?;
    let command = "echo $$ >pid; for step in one two; do until [ -e $step ]; do sleep 0.02; done; echo $step; done; sleep 60";
    assert_eq!(
        job(&test, json!({ "action": "start", "command": command })).await?,
        "[Job 1: running.]"
    );
    std::fs::write(test.cwd().join("one"), "")?;
    read_until(&test, "one").await?;
    std::fs::write(test.cwd().join("two"), "")?;
    assert_lacks!(read_until(&test, "two").await?, "one");

    let pid = std::fs::read_to_string(test.cwd().join("pid"))?;
    assert!(is_alive(&pid));
    assert_lacks!(
        job(&test, json!({ "action": "stop", "id": 1 })).await?,
        "running"
    );
    assert!(!is_alive(&pid));
    Ok(())
}

#[pi::test]
async fn a_flood_is_cut_and_an_end_is_reported() -> Result<()> {
    let test = start().await?;
    let command = "until [ -e go ]; do sleep 0.02; done; seq 200000; exit 3";
    job(&test, json!({ "action": "start", "command": command })).await?;
    std::fs::write(test.cwd().join("go"), "")?;
    while job(&test, json!({ "action": "list" }))
        .await?
        .contains("running")
    {
        pi::tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    let output = read_until(&test, "200000\n[Job 1: ended with status 3.]").await?;
    assert_has!(output, "earlier bytes are left out");
    assert!(output.len() < pi::text::MAX_OUTPUT_BYTES + 100);
    Ok(())
}

#[pi::test]
async fn a_careless_request_is_told_what_it_lacks() -> Result<()> {
    let test = start().await?;
    assert_has!(
        job(&test, json!({ "action": "start" })).await?,
        "give the command"
    );
    for id in [json!(null), json!(0), json!(7)] {
        assert_has!(
            job(&test, json!({ "action": "stop", "id": id })).await?,
            "give the id"
        );
    }
    Ok(())
}

#[test]
fn it_is_off_at_first_and_its_jobs_end_with_the_program() {
    let world = world();
    world.server.play([replies::say("ok")]);
    world.run(&["-p", "hi"]).ok();
    assert_lacks!(world.server.last().text, "\"job\"");

    world.server.play([
        replies::call(
            "job",
            json!({ "action": "start", "command": "sleep 60 & echo $! >pid; echo up" }),
        ),
        replies::call(
            "bash",
            json!({ "command": "until [ -s pid ]; do sleep 0.02; done" }),
        ),
        replies::say("ok"),
    ]);
    world.run(&["--tools", "+job", "-p", "serve"]).ok();
    assert_has!(world.server.last().text, "[Job 1: running.]");
    assert!(eventually(|| !is_alive(&world.read("pid"))));
}
