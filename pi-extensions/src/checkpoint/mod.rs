//! Records the files of a git project before and after the model changes them, for `/undo`, `/redo`
//! and `/diff`, and to offer them back when the user forks or moves in the tree.
//!
//! Snapshots go to a git repository of our own in the agent folder. The user's repository is only
//! asked which files it has, so its index, stash and branches stay as they are.

mod commands;
mod history;
mod inquiries;
mod moves;
mod project;
mod recording;
mod store;

pi::extension!("checkpoint", after = ["plan", "guard"]);
