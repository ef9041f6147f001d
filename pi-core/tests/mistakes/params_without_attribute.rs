use pi::prelude::*;

pi::extension!("demo");

struct Plain {}

/// Does a thing.
#[pi::tool]
fn thing(_: Plain, _: Context) {}

fn main() {}
