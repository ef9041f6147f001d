use pi::prelude::*;

pi::extension!("demo");

#[pi::command]
fn thing(text: String, _: Context) -> String {
    text
}

fn main() {}
