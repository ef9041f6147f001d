use pi::prelude::*;

pi::extension!("demo");

/// Does a thing.
#[pi::tool]
async fn thing(_: (), _: u32, _: Context) {}

fn main() {}
