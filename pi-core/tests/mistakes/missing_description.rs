use pi::prelude::*;

pi::extension!("demo");

#[pi::tool]
fn quiet(_: (), _: Context) {}

fn main() {}
