use pi::prelude::*;

pi::extension!("demo");

#[pi::on("input")]
async fn gate(_: &Input) -> Result<Verdict> {
    Ok(Verdict::Allow)
}

fn main() {}
