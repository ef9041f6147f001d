use pi::prelude::*;

pi::extension!("demo");

#[pi::shortcut("cmd+x")]
fn thing(_: Context) {}

fn main() {}
