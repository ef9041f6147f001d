use pi::prelude::*;

pi::extension!("demo");

#[pi::on("tool_execution_end", tool = "bash")]
fn gate(_: &ToolExecutionEnd) {}

fn main() {}
