pi::extension!("demo");

#[pi::tool(wraps)]
fn bash() {}

fn main() {}
