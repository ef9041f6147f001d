#[pi::params]
struct Search {
    #[param(pattern = "[a-")]
    query: String,
}

fn main() {}
