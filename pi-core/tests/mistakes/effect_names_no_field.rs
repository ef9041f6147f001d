pi::extension!("mistake");

#[pi::params]
struct Save {
    path: String,
}

/// Save.
#[pi::tool(writes = file)]
fn save(params: Save) -> String {
    params.path
}

fn main() {}
