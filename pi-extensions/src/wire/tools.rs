//! The tools of a request, as providers take them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use pi::Extractor;
use pi::message::ToolUse;
use pi::prelude::*;
use pi::provider::{Reply, Request, ToolDeclaration};

use super::schema::{self, Renames};

/// For each tool that has any, the aliases of its properties by their real names.
pub(super) type Aliases = BTreeMap<String, Renames>;

/// The tools to declare: no more than the server takes, and with schemas that it accepts.
///
/// A property whose name providers refuse is declared under an alias. The reply's calls get the
/// real names back without the codec's help.
pub struct Tools {
    declarations: Vec<ToolDeclaration>,
    pub(super) aliases: Aliases,
}

/// The last warning about tools that were left out, so that it is not repeated in each turn.
#[derive(Default)]
struct LastWarning(String);

/// The portable form of each tool's latest schema, so that it is not made again in each turn.
#[derive(Default)]
struct KnownSchemas(BTreeMap<String, Portable>);

#[derive(Clone)]
struct Portable {
    original: Arc<Value>,
    schema: Arc<Value>,
    renames: Renames,
}

impl KnownSchemas {
    fn portable(&mut self, tool: &ToolDeclaration) -> Portable {
        if let Some(known) = self.0.get(&tool.name)
            && Arc::ptr_eq(&known.original, &tool.parameters)
        {
            return known.clone();
        }
        let mut schema = Value::clone(&tool.parameters);
        let renames = schema::make_portable(&mut schema);
        let portable = Portable {
            original: tool.parameters.clone(),
            schema: Arc::new(schema),
            renames,
        };
        self.0.insert(tool.name.clone(), portable.clone());
        portable
    }
}

impl Tools {
    pub(super) fn of(request: &Request, max_tools: Option<usize>) -> Result<Self> {
        let limit = max_tools.unwrap_or(usize::MAX).min(request.tools.len());
        let (kept, left_out) = request.tools.split_at(limit);
        if !left_out.is_empty() {
            warn_of_left_out(request, limit, left_out)?;
        }
        let mut declarations = kept.to_vec();
        let mut aliases = Aliases::new();
        let known = State::<KnownSchemas>::extract(&request.context)?;
        for tool in &mut declarations {
            let portable = known.lock().portable(tool);
            tool.parameters = portable.schema;
            if !portable.renames.is_empty() {
                aliases.insert(tool.name.clone(), portable.renames);
            }
        }
        Ok(Self {
            declarations,
            aliases,
        })
    }

    /// The declarations, in the request's order.
    pub fn declarations(&self) -> &[ToolDeclaration] {
        &self.declarations
    }

    /// The arguments of an earlier call, under the names that the model knows.
    pub fn arguments<'a>(&self, call: &'a ToolUse) -> Cow<'a, Value> {
        let mut arguments = Cow::Borrowed(&call.arguments);
        if let Some(renames) = self.aliases.get(&call.name) {
            schema::rename_keys(arguments.to_mut(), renames);
        }
        arguments
    }

    pub(super) fn restore_names_in(&self, reply: &mut Reply) {
        let mut real_names = Aliases::new();
        for (tool, renames) in &self.aliases {
            let reversed = real_names.entry(tool.clone()).or_default();
            for (name, alias) in renames {
                reversed.insert(alias.clone(), name.clone());
            }
        }
        reply.rewrite_calls(move |call| {
            if let Some(renames) = real_names.get(&call.name) {
                schema::rename_keys(&mut call.arguments, renames);
            }
        });
    }
}

fn warn_of_left_out(request: &Request, limit: usize, left_out: &[ToolDeclaration]) -> Result<()> {
    let names: Vec<_> = left_out.iter().map(|tool| tool.name.as_str()).collect();
    let warning = format!(
        "{} takes at most {limit} tools, so these are left out: {}",
        request.model.full_id(),
        names.join(", ")
    );
    let last = State::<LastWarning>::extract(&request.context)?;
    let previous = std::mem::replace(&mut last.lock().0, warning.clone());
    if previous != warning {
        request.context.ui().warn(warning);
    }
    Ok(())
}
