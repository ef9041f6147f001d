#[pi::params]
struct Search {
    #[param(default = 0, min = 1)]
    limit: u8,
}

fn main() {}
