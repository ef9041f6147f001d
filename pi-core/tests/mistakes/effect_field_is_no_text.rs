pi::extension!("mistake");

#[pi::params]
struct Save {
    slot: u8,
}

/// Save.
#[pi::tool(writes = slot)]
fn save(params: Save) -> u8 {
    params.slot
}

fn main() {}
