#[pi::params]
struct Search {
    #[param(min = 1)]
    query: String,
}

fn main() {}
