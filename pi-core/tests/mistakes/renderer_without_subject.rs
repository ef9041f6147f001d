pi::extension!("demo");

#[pi::render]
fn thing(text: String, _: &pi::ui::View) -> String {
    text
}

fn main() {}
