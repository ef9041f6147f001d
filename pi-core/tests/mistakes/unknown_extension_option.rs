pi::extension!("demo", need = ["bash"]);

fn main() {}
