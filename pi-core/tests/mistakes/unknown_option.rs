use pi::prelude::*;

pi::extension!("demo");

/// Does a thing.
#[pi::tool(snipet = "A thing")]
fn thing(_: (), _: Context) {}

fn main() {}
