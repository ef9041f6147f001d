/// Does a thing.
#[pi::tool]
fn thing() {}

fn main() {}
