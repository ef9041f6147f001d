pi::extension!("demo");

/// Does a thing.
#[pi::tool(destructive = "no")]
fn thing() {}

fn main() {}
