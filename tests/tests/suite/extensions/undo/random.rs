//! Random changes are undone and redone. `PI_TEST_SEED=N` runs one seed alone.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use super::{agree_to, by_hand, by_model, project};
use crate::prelude::*;

/// As the shell is to read them. Few names make for many collisions of files, folders and links.
const NAMES: [&str; 7] = [
    "a",
    "b",
    "c",
    "'sp ace'",
    "'q\"uo\\te'",
    "\"$(printf 'l\\nf\\377')\"",
    ":x",
];
const FILE_MODES: [&str; 6] = ["600", "640", "644", "664", "700", "755"];

/// Each path with its mode, and its bytes or where it leads.
type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

/// Folders without files are left out, as they are from snapshots.
fn read_tree(folder: &Path, tree: &mut Tree) -> Result<()> {
    for entry in folder.read_dir()? {
        let path = entry?.path();
        let metadata = path.symlink_metadata()?;
        let count = tree.len();
        let content = if path.ends_with(".git") {
            continue;
        } else if metadata.is_symlink() {
            path.read_link()?.as_os_str().as_bytes().to_vec()
        } else if metadata.is_file() {
            std::fs::read(&path)?
        } else {
            read_tree(&path, tree)?;
            if tree.len() == count {
                continue;
            }
            Vec::new()
        };
        tree.insert(path, (metadata.permissions().mode(), content));
    }
    Ok(())
}

fn tree_of(test: &Test) -> Result<Tree> {
    let mut tree = Tree::new();
    read_tree(test.cwd(), &mut tree)?;
    Ok(tree)
}

fn path(random: &mut Rng) -> String {
    let names: Vec<_> = (0..random.usize(1..=2))
        .map(|_| NAMES[random.usize(..NAMES.len())])
        .collect();
    format!("./{}", names.join("/"))
}

/// Many of these fail, which is fine.
fn changes(random: &mut Rng) -> String {
    let mut script = String::new();
    for _ in 0..random.usize(1..12) {
        let (a, b) = (path(random), path(random));
        let number = random.u32(..);
        let mode = FILE_MODES[random.usize(..FILE_MODES.len())];
        let command = match random.usize(..12) {
            0..=2 => format!("mkdir -p \"$(dirname {a})\"; printf '{number}\\r\\n\\0' >{a}"),
            3 => format!("echo {number} >>{a}"),
            4 => format!("rm -rf {a}"),
            5 => format!("mv {a} {b}"),
            6 => format!("ln -sfn {b} {a}"),
            7 => format!("[ -f {a} ] && chmod {mode} {a}"),
            8 => format!("[ -d {a} ] && chmod 750 {a}"),
            9 => format!("rm -rf {a}; mkdir {a}; touch {a}/a"),
            10 => format!("ln -f {a} {b}"),
            _ => "git add --all".into(),
        };
        script += &format!("({command}) 2>/dev/null || true\n");
    }
    script
}

async fn check(seed: u64) -> Result<()> {
    let mut random = Rng::with_seed(seed);
    let test = project("echo '* text=auto' >.gitattributes").await?;
    by_hand(&test, &(changes(&mut random) + &changes(&mut random))).await?;
    let mut trees = vec![tree_of(&test)?];
    for _ in 0..4 {
        by_model(&test, &changes(&mut random)).await?;
        trees.push(tree_of(&test)?);
        trees.dedup();
    }
    for expected in trees.iter().rev().skip(1) {
        agree_to(&test, "/undo").await?;
        assert_eq!(
            &tree_of(&test)?,
            expected,
            "undo with seed {seed}: {:?}",
            test.notices()
        );
    }
    for expected in &trees[1..] {
        agree_to(&test, "/redo").await?;
        assert_eq!(
            &tree_of(&test)?,
            expected,
            "redo with seed {seed}: {:?}",
            test.notices()
        );
    }
    Ok(())
}

#[pi::test]
async fn bytes_modes_and_links_are_as_they_were() -> Result<()> {
    let seeds = match std::env::var("PI_TEST_SEED") {
        Ok(seed) => vec![seed.parse()?],
        Err(_) => (0..12).collect(),
    };
    for seed in seeds {
        check(seed).await?;
    }
    Ok(())
}
