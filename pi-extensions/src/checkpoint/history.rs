//! What a session says of its snapshots.

use std::collections::HashSet;

use pi::Extractor;
use pi::prelude::*;
use pi::session::Entry;

use super::store::Id;

/// The files after a turn that may have changed them.
#[pi::data]
#[derive(Default)]
struct Checkpoint(String);

/// Each is one entry, and the state is what they add up to along a branch.
#[pi::data]
#[derive(Default)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Event {
    /// A prompt's first call that may change files is about to run.
    Began { before: Id },
    /// That prompt is done. `after` is missing if it has changed nothing.
    Ended { after: Option<Id> },
    /// The last prompt that changed files has been undone, and `saved` has them as they were then.
    Undone { saved: Id },
    /// That has been reversed, and `saved` has the files from just before.
    Redone { saved: Id },
    /// The conversation has moved here, and the files have followed it.
    Restored { saved: Id, to: Id },
    /// The conversation has moved away from here.
    Left { files: Id },
    #[default]
    #[serde(other)]
    Unknown,
}

/// What one prompt did.
#[derive(Clone)]
pub struct Step {
    /// The start of its text, in quotes.
    pub prompt: String,
    pub before: Id,
    /// `None` if the program ended before the prompt did.
    pub after: Option<Id>,
    /// The files that an undo brings back.
    pub undo_to: Id,
}

#[derive(Default)]
pub struct Steps {
    /// The oldest first.
    pub done: Vec<Step>,
    /// Each with the snapshot from just before it was undone. The next to redo is last.
    pub undone: Vec<(Step, Id)>,
}

pub struct History {
    ctx: Context,
    checkpoints: Stored<Checkpoint>,
    events: Stored<Event>,
}

impl Extractor for History {
    type Source = Context;

    fn extract(ctx: &Context) -> Result<Self> {
        Ok(Self {
            ctx: ctx.root(),
            checkpoints: Stored::extract(ctx)?,
            events: Stored::extract(ctx)?,
        })
    }
}

impl History {
    pub fn add(&self, event: &Event) -> Result<()> {
        self.events.set(event)
    }

    pub fn add_checkpoint(&self, files: &Id) -> Result<()> {
        self.checkpoints.set(&Checkpoint(files.to_string()))
    }

    pub fn steps(&self) -> Result<Steps> {
        let mut steps = Steps::default();
        let mut prompt = String::from("an extension's call");
        let mut unfinished: Option<Step> = None;
        for entry in self.ctx.session()?.branch() {
            if let Some(message) = entry.message()
                && is_prompt(&entry)
            {
                let text = message.text();
                prompt = format!(
                    "\"{}\"",
                    pi::text::excerpt(text.lines().next().unwrap_or_default(), 60)
                );
            }
            let Some(event) = self.events.in_entry(&entry)? else {
                continue;
            };
            if let Some(mut step) = unfinished.take() {
                match &event {
                    Event::Ended { after: None } => continue,
                    Event::Ended { after } => step.after.clone_from(after),
                    _ => {}
                }
                steps.add(step);
            }
            match event {
                Event::Began { before } => {
                    unfinished = Some(Step {
                        prompt: prompt.clone(),
                        undo_to: before.clone(),
                        before,
                        after: None,
                    })
                }
                Event::Restored { saved, to } => steps.add(Step {
                    prompt: "the move in the conversation".into(),
                    undo_to: saved.clone(),
                    before: saved,
                    after: Some(to),
                }),
                Event::Undone { saved } => steps
                    .undone
                    .extend(steps.done.pop().map(|step| (step, saved))),
                Event::Redone { saved } => {
                    if let Some((mut step, _)) = steps.undone.pop() {
                        // So the next undo also brings back what the user had changed in between.
                        step.undo_to = saved;
                        steps.done.push(step);
                    }
                }
                Event::Ended { .. } | Event::Left { .. } | Event::Unknown => {}
            }
        }
        if let Some(step) = unfinished {
            steps.add(step);
        }
        Ok(steps)
    }

    /// The files as they were at an entry, or if that is a prompt, just before it.
    pub fn files_at(&self, entry_id: &str) -> Result<Option<Id>> {
        let session = self.ctx.session()?;
        let Some(target) = session.entry(entry_id) else {
            return Ok(None);
        };
        // What follows the entry, and of that what no message separates from it.
        let mut later = HashSet::from([target.id.clone()]);
        let mut adjacent = HashSet::new();
        if !is_prompt(&target) {
            adjacent.insert(target.id.clone());
        }
        let mut latest_here = None;
        let mut next = None;
        for entry in session.entries() {
            let Some(parent) = entry
                .parent_id
                .as_ref()
                .filter(|parent| later.contains(*parent))
            else {
                continue;
            };
            let is_adjacent = adjacent.contains(parent) && entry.message().is_none();
            later.insert(entry.id.clone());
            if is_adjacent {
                adjacent.insert(entry.id.clone());
            }
            let Some(files) = self.files_in(&entry)? else {
                continue;
            };
            if is_adjacent {
                latest_here = Some(files);
            } else if next.is_none() {
                // Only a record from before any further change tells how the files were.
                let is_unchanged = self.events.in_entry(&entry)?.is_some();
                next = Some(is_unchanged.then_some(files));
            }
        }
        if let Some(files) = latest_here.or(next.flatten()) {
            return Ok(Some(files));
        }

        let mut earlier = Some(target);
        while let Some(entry) = earlier {
            if let Some(files) = self.files_in(&entry)? {
                return Ok(Some(files));
            }
            earlier = entry.parent_id.as_ref().and_then(|id| session.entry(id));
        }
        Ok(None)
    }

    fn files_in(&self, entry: &Entry) -> Result<Option<Id>> {
        if let Some(Checkpoint(id)) = self.checkpoints.in_entry(entry)? {
            return Ok(id.try_into().ok());
        }
        match self.events.in_entry(entry)? {
            Some(Event::Began { before: files } | Event::Left { files }) => Ok(Some(files)),
            _ => Ok(None),
        }
    }
}

impl Steps {
    fn add(&mut self, step: Step) {
        self.done.push(step);
        self.undone.clear();
    }
}

fn is_prompt(entry: &Entry) -> bool {
    matches!(entry.message().as_deref(), Some(Message::User(_)))
}
