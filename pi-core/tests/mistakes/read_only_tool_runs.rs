pi::extension!("mistake");

/// Run.
#[pi::tool(read_only, runs = command)]
fn run() {}

fn main() {}
