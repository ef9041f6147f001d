use pi::prelude::*;

pi::extension!("demo");

#[pi::on("turn_start")]
fn count(_: &mut TurnStart) {}

fn main() {}
