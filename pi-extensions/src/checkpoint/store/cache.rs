//! The stamps of the files in the latest snapshot, so that the next one reads only what has changed.

use std::collections::HashMap;
use std::io::Write;

use bstr::ByteSlice;
use pi::prelude::*;

use super::Store;
use super::listing::Found;

const FILE_NAME: &str = "stamps";

/// It matches no file.
const NO_STAMP: u64 = 0;

/// The file is a line with the snapshot's ref, its tree and the number of files. Then for each file
/// come eight bytes of stamp, the path and a zero.
pub struct Cache<'a> {
    pub tree: &'a str,
    pub stamps: HashMap<&'a [u8], u64, fnv::FnvBuildHasher>,
}

pub fn read(store: &Store) -> Vec<u8> {
    std::fs::read(store.folder.join(FILE_NAME)).unwrap_or_default()
}

impl<'a> Cache<'a> {
    /// `None` if it is incomplete, or its snapshot has been pruned.
    pub fn parse(bytes: &'a [u8], store: &Store) -> Option<Self> {
        let (header, mut rest) = bytes.split_once_str("\n")?;
        let [reference, tree, count] = header.to_str().ok()?.split(' ').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let count: usize = count.parse().ok()?;
        let mut stamps =
            HashMap::with_capacity_and_hasher(count.min(rest.len()), Default::default());
        while let Some((stamp, after)) = rest.split_first_chunk() {
            let (path, after) = after.split_at(after.find_byte(0)?);
            stamps.insert(path, u64::from_le_bytes(*stamp));
            rest = &after[1..];
        }
        let is_valid = stamps.len() == count && store.folder.join(reference).is_file();
        is_valid.then_some(Self { tree, stamps })
    }
}

pub fn write(store: &Store, reference: &str, tree: &str, files: &[Found]) -> Result<()> {
    let mut bytes = format!("{reference} {tree} {}\n", files.len()).into_bytes();
    for file in files {
        bytes.extend_from_slice(&file.stamp.unwrap_or(NO_STAMP).to_le_bytes());
        bytes.extend_from_slice(&file.path);
        bytes.push(0);
    }
    // It is not synced, because one that a crash has damaged is noticed and made again.
    let mut file = tempfile::NamedTempFile::new_in(&store.folder)?;
    file.write_all(&bytes)?;
    file.persist(store.folder.join(FILE_NAME))?;
    Ok(())
}
