pi::extension!("demo");

#[pi::tool(wraps = "bash", sequential)]
fn timed() {}

fn main() {}
