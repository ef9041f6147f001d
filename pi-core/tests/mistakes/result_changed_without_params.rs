use pi::prelude::*;

pi::extension!("demo");

#[pi::on("tool_result", tool = "bash")]
fn trim(_: &mut ToolResult) {}

fn main() {}
