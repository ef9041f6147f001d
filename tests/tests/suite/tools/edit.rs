use super::{run, utf16, with_files};
use crate::prelude::*;

fn change(old: &str, new: &str) -> Value {
    json!({ "path": "f", "edits": [{ "oldText": old, "newText": new }] })
}

#[pi::test]
async fn only_the_matched_bytes_change() -> Result<()> {
    let cases: [(&[u8], &str, &str, &[u8]); 6] = [
        (b"\xef\xbb\xbfa\r\nb\nc\r\n", "a\nb", "a\nB", b"\xef\xbb\xbfa\r\nB\nc\r\n"),
        (b"a\r\nb\r\n", "a\n", "a\nnew\n", b"a\r\nnew\r\nb\r\n"),
        (b"caf\xe9\nold\n", "old", "new", b"caf\xe9\nnew\n"),
        (b"caf\xe9 old\n", "caf\u{fffd} old", "caf\u{fffd} new", b"caf\xe9 new\n"),
        ("“x”  \nit’s  \nold\n".as_bytes(), "it's\nold", "it's\nnew", "“x”  \nit’s  \nnew\n".as_bytes()),
        (&utf16("\u{feff}é old\r\n"), "old", "néw", &utf16("\u{feff}é néw\r\n")),
    ];
    for (before, old, new, after) in cases {
        let test = with_files(&[("f", before)]).await?;
        assert_eq!(run(&test, "edit", change(old, new)).await?, "Made 1 change in f.");
        assert_eq!(std::fs::read(test.cwd().join("f"))?, after, "{old:?}");
    }
    Ok(())
}

#[pi::test]
async fn an_edit_in_doubt_changes_nothing() -> Result<()> {
    let test = with_files(&[("f", b"one\ntwo\none\n\xff")]).await?;
    let both = |second: &str| {
        json!({
            "path": "f",
            "edits": [{ "oldText": "two", "newText": "2" }, { "oldText": second, "newText": "" }],
        })
    };
    for (arguments, complaint) in [
        (change("one", "1"), "more than once, on lines 1 and 3"),
        (change("", "1"), "is empty"),
        (change("two", "twö"), "not UTF-8"),
        (both("three"), "edits[1].oldText is not in the file"),
        (both("wo\n"), "overlap"),
    ] {
        assert_has!(run(&test, "edit", arguments).await?, complaint);
        assert_eq!(std::fs::read(test.cwd().join("f"))?, b"one\ntwo\none\n\xff");
    }
    Ok(())
}

#[pi::test]
async fn parallel_changes_to_one_file_apply_in_call_order() -> Result<()> {
    let test = with_files(&[]).await?;
    let first = call("write", json!({ "path": "f", "content": "<0>" }));
    let batch =
        (0..30).fold(first, |batch, n| batch.and_call("edit", change(&format!("<{n}>"), &format!("<{}>", n + 1))));
    test.replies([batch.and_call("bash", json!({ "command": "cat f" }))]).chat("go", "done").await?;
    assert_eq!(test.tool_results().last().unwrap(), "<30>");
    Ok(())
}

#[pi::test]
async fn a_random_edit_keeps_all_around_it() -> Result<()> {
    const PIECES: [&[u8]; 9] = [b"a", b" ", b"\t", b"\n", b"\r\n", b"\r", "é".as_bytes(), "’".as_bytes(), b"\xff"];
    let (test, mut rng) = (with_files(&[]).await?, fastrand::Rng::with_seed(4));
    for _ in 0..200 {
        let [before, after] =
            [(); 2].map(|()| (0..rng.u8(..12)).flat_map(|_| PIECES[rng.usize(..9)]).copied().collect::<Vec<_>>());
        let (blanks, ending) = (["", "  "][rng.usize(..2)], ["\n", "\r\n"][rng.usize(..2)]);
        let file = |word: &str| [&before[..], format!("kept{blanks}{ending}{word}").as_bytes(), &after].concat();
        std::fs::write(test.cwd().join("f"), file("old"))?;
        run(&test, "edit", change("kept\nold", "kept\nnew")).await?;
        assert_eq!(std::fs::read(test.cwd().join("f"))?, file("new"));
    }
    Ok(())
}
