use pi::prelude::*;

pi::extension!("demo");

#[pi::command]
async fn thing(_: String, _: ToolContext) {}

fn main() {}
