pi::extension!("demo", needs = "bash");

fn main() {}
