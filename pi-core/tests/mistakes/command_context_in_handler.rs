use pi::prelude::*;

pi::extension!("demo");

#[pi::on("turn_start")]
async fn thing(_: &TurnStart, _: CommandContext) {}

fn main() {}
