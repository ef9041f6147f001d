use pi::prelude::*;

pi::extension!("demo");

/// Does a thing.
#[pi::tool]
fn thing<T>(_: T, _: Context) {}

fn main() {}
