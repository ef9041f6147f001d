//! Real pixels over the half blocks of a picture, with kitty's or iTerm2's protocol. They are sent once
//! the picture has stopped moving, so that scrolling stays quick.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossterm::{cursor, queue};

use super::draw::MARGIN;
use super::transcript::Pixels;

const SETTLING_TIME: Duration = Duration::from_millis(150);

/// kitty takes a file in pieces of at most this size.
const KITTY_CHUNK_BYTES: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Kitty,
    Iterm,
}

impl Protocol {
    /// `setting` is the value of `terminal.images`.
    pub fn detect(setting: &str) -> Option<Self> {
        let variable = |name| std::env::var(name).unwrap_or_default();
        match (
            setting,
            variable("TERM").as_str(),
            variable("TERM_PROGRAM").as_str(),
        ) {
            ("kitty", ..) => Some(Self::Kitty),
            ("iterm2", ..) => Some(Self::Iterm),
            ("false", ..) => None,
            // A multiplexer passes neither on.
            _ if !variable("TMUX").is_empty() || !variable("STY").is_empty() => None,
            (_, "xterm-kitty" | "xterm-ghostty", _) | (.., "ghostty") => Some(Self::Kitty),
            (.., "iTerm.app" | "WezTerm") => Some(Self::Iterm),
            _ => None,
        }
    }
}

/// A picture, and its first row on the screen.
pub type Placement = (u16, Arc<Pixels>);

#[derive(Default)]
pub struct Graphics {
    placements: Vec<Placement>,
    /// When to send them, unless they have been sent.
    pub due: Option<Instant>,
    /// The protocol with which they are on the screen.
    sent_with: Option<Protocol>,
}

impl Graphics {
    /// Returns whether pixels have been left behind, which only drawing all cells again removes.
    pub fn follow(&mut self, placements: &[Placement], out: &mut impl Write) -> io::Result<bool> {
        let is_same = |(a, b): (&Placement, &Placement)| a.0 == b.0 && Arc::ptr_eq(&a.1, &b.1);
        if placements.len() == self.placements.len()
            && placements.iter().zip(&self.placements).all(is_same)
        {
            return Ok(false);
        }
        self.placements = placements.to_vec();
        self.due = (!placements.is_empty()).then(|| Instant::now() + SETTLING_TIME);
        let sent_with = self.sent_with.take();
        if sent_with == Some(Protocol::Kitty) {
            out.write_all(b"\x1b_Ga=d,d=A,q=2\x1b\\")?;
        }
        Ok(sent_with == Some(Protocol::Iterm))
    }

    pub fn send_if_due(&mut self, protocol: Protocol, out: &mut impl Write) -> io::Result<()> {
        if self.due.take_if(|due| *due <= Instant::now()).is_none() {
            return Ok(());
        }
        self.sent_with = Some(protocol);
        queue!(out, cursor::SavePosition)?;
        for (y, pixels) in &self.placements {
            queue!(out, cursor::MoveTo(MARGIN, *y))?;
            let Pixels { png, columns, rows } = &**pixels;
            if protocol == Protocol::Iterm {
                write!(
                    out,
                    "\x1b]1337;File=inline=1;width={columns};height={rows};preserveAspectRatio=0:{png}\x1b\\"
                )?;
                continue;
            }
            // With `q=2` the terminal gives no answer, which would arrive as keys.
            let mut keys = format!("a=T,f=100,q=2,C=1,c={columns},r={rows},");
            let mut chunks = png.as_bytes().chunks(KITTY_CHUNK_BYTES).peekable();
            while let Some(chunk) = chunks.next() {
                write!(
                    out,
                    "\x1b_G{}m={};",
                    std::mem::take(&mut keys),
                    u8::from(chunks.peek().is_some())
                )?;
                out.write_all(chunk)?;
                out.write_all(b"\x1b\\")?;
            }
        }
        queue!(out, cursor::RestorePosition)
    }
}
