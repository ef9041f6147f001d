//! Reading a protocol's lines in bounded memory.

use std::io::{self, BufRead, Read};

/// This leaves room for a prompt with a dozen of the largest images.
pub const MAX_LINE_BYTES: u64 = 64 << 20;

/// Returns `None` at the end of the input. A line that is too long is cut to one byte more than the
/// limit, so that the caller can tell.
pub fn read_line(input: &mut impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut line = Vec::new();
    input
        .by_ref()
        .take(MAX_LINE_BYTES + 1)
        .read_until(b'\n', &mut line)?;
    if line.len() as u64 > MAX_LINE_BYTES && !line.ends_with(b"\n") {
        input.skip_until(b'\n')?;
    }
    if line.is_empty() {
        return Ok(None);
    }
    Ok(Some(line))
}
