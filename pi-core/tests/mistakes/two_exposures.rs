pi::extension!("demo");

/// Does a thing.
#[pi::tool(deferred, model_only)]
fn thing() {}

fn main() {}
