use pi::prelude::*;

pi::extension!("demo");

#[pi::on("tool_cal")]
fn gate(_: &ToolCall) {}

fn main() {}
