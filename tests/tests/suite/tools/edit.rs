use super::{run, utf16, with_files};
use crate::prelude::*;

fn change(old: &str, new: &str) -> Value {
    json!({ "path": "f", "edits": [{ "oldText": old, "newText": new }] })
}

#[pi::test]
async fn only_the_matched_bytes_change() -> Result<()> {
    let cases: [(&[u8], &str, &str, &[u8]); 6] = [
        (
            b"\xef\xbb\xbfa\r\nb\nc\r\n",
            "a\nb",
            "a\nB",
            b"\xef\xbb\xbfa\r\nB\nc\r\n",
        ),
        (b"a\r\nb\r\n", "a\n", "a\nnew\n", b"a\r\nnew\r\nb\r\n"),
        (b"caf\xe9\nold\n", "old", "new", b"caf\xe9\nnew\n"),
        (
            b"caf\xe9 old\n",
            "caf\u{fffd} old",
            "caf\u{fffd} new",
            b"caf\xe9 new\n",
        ),
        (
            "“x”  \nit’s  \nold\n".as_bytes(),
            "it's\nold",
            "it's\nnew",
            "“x”  \nit’s  \nnew\n".as_bytes(),
        ),
        (
            &utf16("\u{feff}é old\r\n"),
            "old",
            "néw",
            &utf16("\u{feff}é néw\r\n"),
        ),
    ];
    for (before, old, new, after) in cases {
        let test = with_files(&[("f", before)]).await?;
        assert_eq!(
            run(&test, "edit", change(old, new)).await?,
            "Made 1 change in f."
        );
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
    let batch = (0..30).fold(first, |batch, n| {
        batch.and_call("edit", change(&format!("<{n}>"), &format!("<{}>", n + 1)))
    });
    test.replies([batch.and_call("bash", json!({ "command": "cat f" }))])
        .chat("go", "done")
        .await?;
    assert_eq!(test.tool_results().last().unwrap(), "<30>");
    Ok(())
}

#[pi::test]
async fn a_random_edit_keeps_all_around_it() -> Result<()> {
    const PIECES: [&[u8]; 9] = [
        b"a",
        b" ",
        b"\t",
        b"\n",
        b"\r\n",
        b"\r",
        "é".as_bytes(),
        "’".as_bytes(),
        b"\xff",
    ];
    let test = with_files(&[]).await?;
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..200 {
        let mut random_bytes = || {
            let mut bytes = Vec::new();
            for _ in 0..rng.u8(..12) {
                bytes.extend_from_slice(PIECES[rng.usize(..PIECES.len())]);
            }
            bytes
        };
        let before = random_bytes();
        let after = random_bytes();
        let blanks = ["", "  "][rng.usize(..2)];
        let ending = ["\n", "\r\n"][rng.usize(..2)];
        let file = |word: &str| {
            [
                &before[..],
                format!("kept{blanks}{ending}{word}").as_bytes(),
                &after,
            ]
            .concat()
        };
        std::fs::write(test.cwd().join("f"), file("old"))?;
        run(&test, "edit", change("kept\nold", "kept\nnew")).await?;
        assert_eq!(std::fs::read(test.cwd().join("f"))?, file("new"));
    }
    Ok(())
}

async fn edited(test: &Test, before: &str, old: &str, new: &str) -> Result<String> {
    let path = test.cwd().join("f");
    std::fs::write(&path, before)?;
    assert_eq!(
        run(test, "edit", change(old, new)).await?,
        "Made 1 change in f.",
        "{before:?}"
    );
    Ok(std::fs::read_to_string(path)?)
}

#[pi::test]
async fn a_loose_edit_keeps_the_characters_that_it_only_repeats() -> Result<()> {
    let test = with_files(&[]).await?;
    for (before, old, new, after) in [
        (
            "say “hi”; n = 1\n",
            "say \"hi\"; n = 1",
            "say \"hi\"; n = 2",
            "say “hi”; n = 2\n",
        ),
        (
            "1–2\u{a0}kg \t\r\n",
            "1-2 kg\n",
            "3-4 kg\n",
            "3–4\u{a0}kg \t\r\n",
        ),
        ("“a”, “b”\n", "\"a\", \"b\"", "\"c\", \"d\"", "“c”, “d”\n"),
        // The file's plain characters stay too.
        ("it's 1\n", "it’s 1  \n", "it’s 2  \n", "it's 2\n"),
        // Characters that the model changes or adds are written as it gave them.
        ("it’s “a”\n", "it's \"a\"", "it's 'a'", "it’s 'a'\n"),
        ("it’s \t\n", "it's \n", "it's\n", "it’s\n"),
        ("# it’s old\n", "# it's old\n", "x = 'a'\n", "x = 'a'\n"),
        // A line keeps its own characters when similar lines come or go beside it.
        (
            "f(“a”)  \n",
            "f(\"a\")\n",
            "f(\"b\")\ng(\"c\")\n",
            "f(“b”)  \ng(\"c\")\n",
        ),
        (
            "f(“a b”)  \n",
            "f(\"a b\")\n",
            "f(\"x\")\nf(\"a c\")\n",
            "f(\"x\")\nf(“a c”)  \n",
        ),
        (
            "a = 1;  \nb = 2;\n",
            "a = 1;\nb = 2;\n",
            "a = 3;\n",
            "a = 3;  \n",
        ),
        // Words keep theirs when they move to another line.
        (
            "it’s a “b”\nand c’s\n",
            "it's a \"b\"\nand c's",
            "it's a\n\"b\" and c's",
            "it’s a\n“b” and c’s\n",
        ),
    ] {
        assert_eq!(edited(&test, before, old, new).await?, after);
    }
    Ok(())
}

#[pi::test]
async fn a_random_loose_edit_changes_only_its_words() -> Result<()> {
    /// What the file has between two words, and how the model types it.
    const SEPARATORS: [(&str, &str); 11] = [
        (" ", " "),
        ("\"", "\""),
        ("'", "’"),
        (" “", " \""),
        ("”, ", "\", "),
        ("’", "'"),
        ("—", "-"),
        ("\u{a0}", " "),
        ("\n", " \n"),
        ("  \n", "\n"),
        ("\t\r\n", "\n"),
    ];
    let test = with_files(&[]).await?;
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let mut before = String::new();
        let mut after = String::new();
        let mut old = String::new();
        let mut new = String::new();
        for index in 0..rng.u8(1..12) {
            let (stored, typed) = SEPARATORS[rng.usize(..SEPARATORS.len())];
            let word = if rng.bool() { "old" } else { "new" };
            before += &format!("old{index}{stored}");
            old += &format!("old{index}{typed}");
            after += &format!("{word}{index}{stored}");
            new += &format!("{word}{index}{typed}");
        }
        if old != new {
            assert_eq!(edited(&test, &before, &old, &new).await?, after);
        }
    }
    Ok(())
}

#[pi::test]
async fn a_huge_loose_edit_keeps_the_files_quotes() -> Result<()> {
    let test = with_files(&[]).await?;
    let mut rng = fastrand::Rng::with_seed(6);
    let mut words = || {
        (0..30_000)
            .map(|_| format!("{} ", rng.u8(..50)))
            .collect::<String>()
    };
    let old_words = words();
    let new_words = words();
    let after = edited(
        &test,
        &format!("“{old_words}”"),
        &format!("\"{old_words}\""),
        &format!("\"{new_words}\""),
    )
    .await?;
    assert!(after == format!("“{new_words}”"));
    Ok(())
}
