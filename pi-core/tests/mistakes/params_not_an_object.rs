use pi::prelude::*;

pi::extension!("demo");

/// Does a thing.
#[pi::tool]
fn thing(_: String, _: Context) {}

fn main() {}
