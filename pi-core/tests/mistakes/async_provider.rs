use pi::prelude::*;

pi::extension!("demo");

#[pi::provider]
async fn mine() -> Provider {
    Provider::new("mine")
}

fn main() {}
