use pi::prelude::*;

pi::extension!("demo");

#[pi::command]
async fn thing(_: CommandContext) {}

fn main() {}
