use pi::prelude::*;

pi::extension!("demo");

struct Opaque;

/// Does a thing.
#[pi::tool]
fn thing() -> Result<Opaque> {
    Ok(Opaque)
}

fn main() {}
