//! Session files, through a real binary.

use std::os::unix::fs::PermissionsExt;

use pi::session::Session;

use crate::prelude::*;

/// Has one exchange, and returns the texts of the request without the system prompt, and standard
/// error.
fn chat(world: &World, arguments: &[&str], prompt: &str) -> (Vec<String>, String) {
    world.server.play([replies::say(&format!("re {prompt}"))]);
    let finished = world.run(&[arguments, &["-p", prompt]].concat());
    assert_eq!(finished.status, Some(0), "{finished:?}");
    let body = world.server.last().json();
    let texts = body["messages"].as_array().unwrap()[1..]
        .iter()
        .map(|one| one["content"].as_str().unwrap_or_default().into());
    (texts.collect(), finished.stderr)
}

fn two_exchanges() -> (World, std::path::PathBuf) {
    let world = world();
    chat(&world, &[], "one");
    chat(&world, &["-c"], "two");
    let [file] = world.sessions().try_into().unwrap();
    (world, file)
}

const WHOLE: [&str; 5] = ["one", "re one", "two", "re two", "three"];

#[test]
fn a_session_is_private_and_only_grows() {
    let (world, file) = two_exchanges();
    let before = world.read(&file);
    assert_eq!(chat(&world, &["-c", "--name", "Plans"], "three").0, WHOLE);
    assert!(world.read(&file).starts_with(&before));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(
        Session::read(&file).unwrap().name().as_deref(),
        Some("Plans")
    );
}

#[test]
fn flags_choose_the_session_and_where_it_is_kept() {
    let (world, file) = two_exchanges();
    let before = world.read(&file);
    let id = Session::read(&file).unwrap().id();
    assert_eq!(
        chat(&world, &["--session", &id[..12], "--no-session"], "three").0,
        WHOLE
    );
    assert_eq!(
        chat(&world, &["--fork", &id, "--session-dir", "kept"], "three").0,
        WHOLE
    );
    assert_eq!(
        chat(&world, &["-c", "--session-dir", "kept"], "four")
            .0
            .len(),
        7
    );
    assert_eq!((world.read(&file), world.sessions().len()), (before, 1));
    assert_has!(
        world.run(&["--session", "nonesuch", "-p", "hi"]).failed(),
        "no session has an id"
    );
}

#[test]
fn a_damaged_line_costs_that_line_only_and_is_reported() {
    let (world, file) = two_exchanges();
    let whole = world.read(&file);
    world.file(&file, &whole[..whole.len() - 30]);
    let (texts, stderr) = chat(&world, &["-c"], "three");
    assert_eq!(texts, ["one", "re one", "two", "three"]);
    assert_has!(stderr, ".jsonl:7: this line is damaged");
    assert_eq!(chat(&world, &["-c"], "four").0.len(), 6);

    world.file(&file, whole.replace("\"re one\"", "\"re one"));
    let (texts, stderr) = chat(&world, &["-c"], "three");
    assert_eq!(texts, ["one", "two", "re two", "three"]);
    assert_has!(stderr, ".jsonl:5: this line is damaged");
}

#[test]
fn files_from_editors_and_javascript_open_whole() {
    let (world, file) = two_exchanges();
    let whole = world.read(&file);
    let reordered = json_lines(&whole).into_iter().map(|mut entry| {
        entry.sort_all_objects();
        entry["unknown"] = json!("LONE");
        format!("{entry}\n").replace("LONE", "\\ud83d")
    });
    for saved in [
        format!("\u{feff}{}", whole.replace('\n', "\r\n\r\n")),
        whole.trim_end().into(),
        reordered.collect(),
    ] {
        world.file(&file, saved);
        assert_eq!(
            chat(&world, &["-c"], "three"),
            (WHOLE.map(String::from).to_vec(), String::new())
        );
    }
}

#[test]
fn older_versions_are_migrated_and_newer_ones_left_alone() {
    let world = world();
    let said = |role: &str, text: &str| json!({ "type": "message", "message": { "role": role, "content": text } });
    let compaction = json!({ "type": "compaction", "summary": "Notes.", "firstKeptEntryIndex": 2 });
    let list = [
        said("user", "summarised"),
        said("user", "kept"),
        compaction,
        said("hookMessage", "hooked"),
    ];
    let save = |version: u8, entries: &[Value]| {
        let mut header = json!({ "type": "session", "id": "old" });
        if version > 1 {
            header["version"] = version.into();
        }
        let header = header.to_string();
        world.file(
            "old.jsonl",
            entries
                .iter()
                .fold(header, |text, entry| format!("{text}\n{entry}")),
        );
    };
    save(1, &list);
    let texts = chat(&world, &["--session", "old.jsonl"], "next").0;
    assert!(
        texts[0].contains("Notes.") && texts[1..] == ["kept", "hooked", "next"],
        "{texts:?}"
    );

    save(
        2,
        &[json!({ "type": "message", "id": "a", "parentId": null, "message": list[3]["message"] })],
    );
    assert_eq!(
        chat(&world, &["--session", "old.jsonl"], "next").0,
        ["hooked", "next"]
    );
    save(4, &[]);
    assert_has!(
        world.run(&["--session", "old.jsonl", "-p", "hi"]).failed(),
        "version 4"
    );
}

#[test]
fn there_is_one_writer_and_a_crash_leaves_one_result_for_each_call() {
    let world = world();
    world.server.play([replies::calls([
        ("hang", json!({})),
        ("echo", text("quick")),
    ])]);
    let running = world.start(&["--mode", "json", "go"]);
    while running.next("message_end")["message"]["role"] != "toolResult" {}
    assert_has!(
        world.run(&["-c", "-p", "hi"]).failed(),
        "another process is using it"
    );
    drop(running);
    let texts = chat(&world, &["-c"], "next").0;
    assert!(
        texts[2].contains("stopped before this call had a result")
            && texts[3..] == ["quick", "next"],
        "{texts:?}"
    );
}

#[test]
fn random_damage_costs_only_the_lines_that_it_touches() {
    let (world, file) = two_exchanges();
    let mut rng = fastrand::Rng::with_seed(5);
    let whole = world.read(&file).into_bytes();
    for _ in 0..500 {
        let mut lines: Vec<Vec<u8>> = whole
            .split_inclusive(|byte| *byte == b'\n')
            .map(Into::into)
            .collect();
        let line = &mut lines[rng.usize(..7)];
        let from = rng.usize(..line.len() - 1);
        let count = rng.usize(..20);
        line.splice(
            from..(from + count).min(line.len() - 1),
            (0..rng.u8(..4)).map(|_| b"\"{}\\\0\xff:a"[rng.usize(..8)]),
        );
        let session = Session::read(&world.file("damaged.jsonl", lines.concat())).unwrap();
        let texts: Vec<_> = session
            .messages()
            .iter()
            .map(|message| message.text())
            .collect();
        assert!(
            WHOLE[..4]
                .iter()
                .filter(|text| texts.iter().any(|one| one == *text))
                .count()
                >= 3,
            "{}",
            String::from_utf8_lossy(&lines.concat())
        );
    }
}
