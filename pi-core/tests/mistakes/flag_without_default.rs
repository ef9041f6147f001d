pi::extension!("demo");

#[pi::flags]
struct Options {
    depth: u8,
}

fn main() {}
