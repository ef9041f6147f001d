use pi::prelude::*;

pi::extension!("demo");

#[pi::on("tool_call")]
fn gate(_: &ToolCall) -> bool {
    true
}

fn main() {}
