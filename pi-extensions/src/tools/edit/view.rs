//! A file as text in which to search, with the way back to its bytes.

use std::ops::Range;

/// What a search overlooks. Line ends are always read as `\n`, and bytes that are no UTF-8 as
/// U+FFFD, as `read` shows them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leniency {
    Exact,
    /// Also blanks at the ends of lines, and typographic quotes, dashes and spaces.
    Loose,
}

pub struct View {
    pub text: String,
    /// The places where text and bytes do not simply run side by side.
    seams: Vec<Seam>,
    bytes_seen: usize,
}

struct Seam {
    text_at: usize,
    /// From the end of the character before to the start of the one after.
    bytes: Range<usize>,
}

impl View {
    pub fn new(bytes: &[u8], leniency: Leniency) -> Self {
        let mut view = Self {
            text: String::with_capacity(bytes.len()),
            seams: Vec::new(),
            bytes_seen: 0,
        };
        for line in bytes.split_inclusive(|byte| *byte == b'\n') {
            let ending = line_ending(line);
            let content = &line[..line.len() - ending.len()];
            let drops_blanks = leniency == Leniency::Loose && !ending.is_empty();
            let kept = if drops_blanks {
                content.trim_ascii_end()
            } else {
                content
            };
            for chunk in kept.utf8_chunks() {
                match leniency {
                    Leniency::Exact => view.push(chunk.valid(), chunk.valid().len()),
                    Leniency::Loose => view.push_plain(chunk.valid()),
                }
                if !chunk.invalid().is_empty() {
                    view.push("\u{fffd}", chunk.invalid().len());
                }
            }
            view.skip(content.len() - kept.len());
            if !ending.is_empty() {
                view.push("\n", ending.len());
            }
        }
        view
    }

    /// Adds `text`, which stands for `byte_count` bytes. If the two differ in length, it is one
    /// character.
    fn push(&mut self, text: &str, byte_count: usize) {
        self.text.push_str(text);
        self.bytes_seen += byte_count;
        if text.len() != byte_count {
            self.seams.push(Seam {
                text_at: self.text.len(),
                bytes: self.bytes_seen..self.bytes_seen,
            });
        }
    }

    /// Adds `text` with its typographic characters replaced by ASCII ones.
    fn push_plain(&mut self, text: &str) {
        let mut buffer = [0; 4];
        for character in text.chars() {
            let replacement = plain(character).encode_utf8(&mut buffer);
            self.push(replacement, character.len_utf8());
        }
    }

    fn skip(&mut self, byte_count: usize) {
        if byte_count > 0 {
            self.seams.push(Seam {
                text_at: self.text.len(),
                bytes: self.bytes_seen..self.bytes_seen + byte_count,
            });
            self.bytes_seen += byte_count;
        }
    }

    /// The bytes that a range of the text stands for, without skipped blanks on either side.
    pub fn to_bytes(&self, range: Range<usize>) -> Range<usize> {
        let start = self.gap_at(range.start).end;
        let end = self.gap_at(range.end).start;
        start..end
    }

    /// The bytes between the two characters that meet at `text_at`. Unless blanks were skipped
    /// there, the range is empty.
    fn gap_at(&self, text_at: usize) -> Range<usize> {
        let passed = self.seams.partition_point(|seam| seam.text_at <= text_at);
        let Some(seam) = self.seams[..passed].last() else {
            return text_at..text_at;
        };
        if seam.text_at == text_at {
            return seam.bytes.clone();
        }
        let byte_at = seam.bytes.end + (text_at - seam.text_at);
        byte_at..byte_at
    }
}

/// `\r\n`, `\n` or nothing.
pub fn line_ending(line: &[u8]) -> &'static [u8] {
    match line {
        [.., b'\r', b'\n'] => b"\r\n",
        [.., b'\n'] => b"\n",
        _ => b"",
    }
}

/// The ASCII form of a typographic quote, dash or space.
fn plain(character: char) -> char {
    match character {
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{a0}' | '\u{2002}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => ' ',
        other => other,
    }
}
