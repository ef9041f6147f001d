#[pi::params]
struct Search {
    #[param(default = "five")]
    limit: u8,
}

fn main() {}
