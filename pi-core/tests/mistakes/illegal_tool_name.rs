use pi::prelude::*;

pi::extension!("demo");

/// Does a thing.
#[pi::tool(name = "my.tool")]
fn dotted(_: (), _: Context) {}

fn main() {}
