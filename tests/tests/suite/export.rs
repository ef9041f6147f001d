//! Sessions as HTML pages, and as files to hand on.

use crate::prelude::*;

fn page(world: &World) -> String {
    let session = world.sessions().remove(0);
    world
        .run(&["--export", session.to_str().unwrap(), "page.html"])
        .ok();
    world.read("page.html")
}

#[test]
fn all_content_stays_text() {
    let world = world();
    let reply = "<img src=x onerror=alert(1)>\n\n[a](javascript:alert(1)) ![b](https://example.com/b.png)\n\n```\"><script>\nx\n```";
    world.server.play([
        replies::call("echo", text("</pre><script>")),
        replies::say(reply),
    ]);
    world
        .run(&["--name", "</title><script>", "-p", "<script>"])
        .ok();
    let page = page(&world);
    assert_has!(page, "&lt;img src=x onerror=alert(1)&gt;");
    for part in ["<script", "<img", "href=\"javascript"] {
        assert_lacks!(page, part);
    }
}

#[test]
fn a_page_has_markdown_diffs_folded_output_and_other_branches() {
    let world = world();
    world.file("a.txt", "old\n");
    let edit = json!({ "path": "a.txt", "edits": [{ "oldText": "old", "newText": "new" }] });
    let count = json!({ "command": "printf '\\033[31m'; seq 20" });
    world.server.play([
        replies::calls([("edit", edit), ("bash", count)]),
        replies::say("It is **done**."),
    ]);
    world.run(&["-p", "first"]).ok();
    let file = world.sessions().remove(0);
    let message = json!({ "role": "user", "content": "second", "timestamp": 1 });
    let root = json!({ "type": "message", "id": "ffffffff", "parentId": null, "timestamp": "2026-01-01T00:00:00.000Z", "message": message });
    world.file(&file, format!("{}{root}\n", world.read(&file)));

    let page = page(&world);
    for part in [
        "<strong>done</strong>",
        " old</del>",
        " new</ins>",
        "<summary>20 lines",
        "Another branch",
        ">first</a>",
        ">second</a>",
    ] {
        assert_has!(page, part);
    }
    assert_lacks!(page, "\x1b");
}

#[test]
fn an_exported_session_is_imported_elsewhere_and_overwrites_nothing() {
    let sender = world();
    sender.server.play([replies::say("Forty-two.")]);
    sender
        .run(&["-p", "the question", "/export out.jsonl"])
        .ok();
    assert_has!(
        sender.run(&["-c", "-p", "/export out.jsonl"]).failed(),
        "left alone"
    );

    let receiver = world();
    let exported = sender.read("out.jsonl");
    receiver.file("in.jsonl", &exported);
    receiver.server.play([replies::say("Yes.")]);
    receiver.run(&["-p", "/import in.jsonl", "sure?"]).ok();
    assert_has!(receiver.server.last().text, "Forty-two.");
    assert_lacks!(receiver.server.last().text, sender.cwd.display());
    assert_eq!(receiver.read("in.jsonl"), exported);
    assert_has!(receiver.read(&receiver.sessions()[0]), "sure?");
    assert_has!(
        receiver.run(&["-p", "/import in.jsonl"]).failed(),
        "here already"
    );
}
