pi::extension!("demo");

#[pi::render(entry = "note")]
fn note(text: String) -> String {
    text
}

fn main() {}
