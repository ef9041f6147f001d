//! Writes one commit through `git fast-import`, which takes the bytes as they are and needs no index.

use std::io::{BufWriter, Write};
use std::process::{Child, ChildStdin, Stdio};

use bstr::ByteSlice;
use pi::prelude::*;

use super::{Id, Store};

pub struct Import {
    git: Child,
    input: BufWriter<ChildStdin>,
    /// The commit's lines about files, which come after all their contents.
    changes: Vec<u8>,
    blobs: usize,
}

impl Import {
    pub fn start(store: &Store) -> Result<Self> {
        // Without `done` at the end, git writes no commit. Low compression keeps the first snapshot quick.
        let mut command = store.git(&[
            "-c",
            "core.compression=1",
            "fast-import",
            "--quiet",
            "--done",
            "--depth=0",
        ]);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut git = command.spawn().context("cannot run git")?;
        let input = BufWriter::new(git.stdin.take().context("git has no input")?);
        Ok(Self {
            git,
            input,
            changes: Vec::new(),
            blobs: 0,
        })
    }

    pub fn add(&mut self, path: &[u8], kind: u32, content: &[u8]) -> Result<()> {
        self.blobs += 1;
        write!(
            self.input,
            "blob\nmark :{}\ndata {}\n",
            self.blobs,
            content.len()
        )?;
        self.input.write_all(content)?;
        write!(self.changes, "M {kind:o} :{} ", self.blobs)?;
        push_path(path, &mut self.changes);
        Ok(())
    }

    /// Commits `base` without `removed` and with what was added. Returns the commit and its tree.
    pub fn finish(
        mut self,
        reference: &str,
        base: Option<&str>,
        removed: &[&[u8]],
        message: &str,
    ) -> Result<(Id, String)> {
        let mark = self.blobs + 1;
        let mut commit = format!(
            "commit {reference}\nmark :{mark}\ncommitter pi <> 0 +0000\ndata {}\n{message}\n",
            message.len()
        )
        .into_bytes();
        if let Some(tree) = base {
            writeln!(commit, "M 040000 {tree} \"\"")?;
        }
        // These come first, because a file may have taken the place of a folder.
        for path in removed {
            commit.extend(b"D ");
            push_path(path, &mut commit);
        }
        commit.extend(&self.changes);
        write!(commit, "\nget-mark :{mark}\nls :{mark} \"\"\ndone\n")?;
        // If git has ended, its own message says why.
        let _ = self.input.write_all(&commit);
        drop(self.input);

        let output = self.git.wait_with_output()?;
        ensure!(
            output.status.success(),
            "git has failed: {}",
            pi::text::decode(&output.stderr).trim()
        );
        // The answers are the commit's id, and `040000 tree ID`.
        match output
            .stdout
            .to_str()?
            .split_whitespace()
            .collect::<Vec<_>>()[..]
        {
            [commit, _, "tree", tree, ..] => Ok((commit.to_owned().try_into()?, tree.into())),
            _ => bail!("git has answered in an unknown form"),
        }
    }

    /// Ends git, which leaves no snapshot.
    pub fn abandon(mut self) {
        // Both fail only if it has ended already.
        let _ = self.git.kill();
        let _ = self.git.wait();
    }
}

/// Adds a path in C's quotes, and ends the line.
fn push_path(path: &[u8], line: &mut Vec<u8>) {
    line.push(b'"');
    for &byte in path {
        match byte {
            b'\n' => line.extend(b"\\n"),
            b'"' | b'\\' => line.extend([b'\\', byte]),
            _ => line.push(byte),
        }
    }
    line.extend(b"\"\n");
}
