use pi::prelude::*;

pi::extension!("demo");

/// Does a thing.
#[pi::tool]
async fn thing(_: (), _: CommandContext) {}

fn main() {}
