#[pi::params]
struct Search {
    #[param(default = 5)]
    exact: bool,
}

fn main() {}
