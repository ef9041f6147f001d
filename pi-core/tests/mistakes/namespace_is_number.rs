pi::extension!("demo");

/// Does a thing.
#[pi::tool(namespace = 3)]
fn thing() {}

fn main() {}
