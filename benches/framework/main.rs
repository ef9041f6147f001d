//! The costs of the framework itself. `docs/performance.md` has the figures.

mod events;
mod frames;

use criterion::Criterion;
use pi::tokio::runtime::Builder;

fn main() -> pi::Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let mut criterion = Criterion::default().configure_from_args();
    events::run(&mut criterion, &runtime)?;
    frames::run(&mut criterion, &runtime)?;
    criterion.final_summary();
    Ok(())
}
