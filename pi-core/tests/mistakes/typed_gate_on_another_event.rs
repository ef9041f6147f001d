use pi::prelude::*;

pi::extension!("demo");

#[pi::on("tool_result", tool = "bash")]
fn gate(_: &ToolResult) {}

fn main() {}
