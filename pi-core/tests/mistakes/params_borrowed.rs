use pi::prelude::*;

pi::extension!("demo");

#[pi::params]
struct Input {
    text: String,
}

/// Does a thing.
#[pi::tool]
fn thing(_: &Input, _: Context) {}

fn main() {}
