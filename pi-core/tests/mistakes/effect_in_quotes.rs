pi::extension!("mistake");

/// Save.
#[pi::tool(writes = "path")]
fn save() {}

fn main() {}
