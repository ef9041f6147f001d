use pi::prelude::*;

pi::extension!("demo");

#[pi::on("tool_result", tool = "bash")]
fn trim(_: &ToolResult) {}

fn main() {}
