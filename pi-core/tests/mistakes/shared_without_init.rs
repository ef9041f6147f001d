use pi::prelude::*;

pi::extension!("demo");

struct Pool;

/// Does a thing.
#[pi::tool]
fn thing(_: (), _: Shared<Pool>) {}

fn main() {}
