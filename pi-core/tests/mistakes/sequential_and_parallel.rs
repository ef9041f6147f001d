use pi::prelude::*;

pi::extension!("demo");

/// Does a thing.
#[pi::tool(sequential, parallel)]
fn thing(_: (), _: Context) {}

fn main() {}
