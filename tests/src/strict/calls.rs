//! The pairing of calls with their results.

use std::collections::HashSet;

use super::rule::{Report, Rule};

#[derive(Default)]
pub struct Calls<'a> {
    seen: HashSet<&'a str>,
    open: Vec<&'a str>,
}

impl<'a> Calls<'a> {
    pub fn call(&mut self, id: &'a str, is_legal: bool, report: &mut Report) {
        if !is_legal {
            report.refuse(Rule::CallId, format!("`{id}` is no legal id"));
        }
        if !self.seen.insert(id) {
            report.refuse(Rule::CallId, format!("two calls have the id `{id}`"));
        }
        self.open.push(id);
    }

    /// A call that only its tool's name identifies.
    pub fn call_without_id(&mut self, name: &'a str) {
        self.open.push(name);
    }

    pub fn result(&mut self, id: &str, report: &mut Report) {
        if let Some(index) = self.open.iter().position(|open| *open == id) {
            self.open.remove(index);
        } else {
            report.refuse(Rule::CallResult, format!("the result `{id}` has no call"));
        }
    }

    /// Marks a place by which every call must have its result.
    pub fn close(&mut self, report: &mut Report) {
        for id in self.open.drain(..) {
            report.refuse(Rule::CallResult, format!("the call `{id}` has no result"));
        }
    }
}
