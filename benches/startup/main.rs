//! A whole process that answers one prompt with the `offline` model, with and without 1,000 tools
//! and handlers.

use std::process::{Command, Stdio};

fn main() -> std::io::Result<()> {
    let mut criterion = criterion::Criterion::default().configure_from_args();
    let folder = tempfile::tempdir()?;
    for (name, binary) in [
        ("plain", env!("CARGO_BIN_EXE_plain")),
        ("crowded", env!("CARGO_BIN_EXE_crowded")),
    ] {
        let mut command = Command::new(binary);
        command.args([
            "--agent-dir",
            ".",
            "--no-session",
            "--model",
            "offline/offline",
            "-p",
            "hi",
        ]);
        command
            .current_dir(&folder)
            .stdin(Stdio::null())
            .stdout(Stdio::null());
        let mut run = || assert!(command.status().is_ok_and(|status| status.success()));
        criterion.bench_function(&format!("startup/{name}"), |bench| bench.iter(&mut run));
    }
    criterion.final_summary();
    Ok(())
}
