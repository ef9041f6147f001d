//! Writes the extension of the binary `crowded`. `CROWD` changes its size, for measuring compile
//! time.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=CROWD");
    let count: usize = std::env::var("CROWD").map_or(Ok(1000), |count| count.parse())?;
    let items = (0..count).map(|number| {
        format!(
            r#"
            #[pi::params]
            struct Params{number} {{
                /// What to look at.
                path: String,
                #[param(default = 10, min = 1)]
                limit: u32,
            }}

            /// Look at something in way number {number}.
            #[pi::tool(inactive)]
            async fn tool_{number}(params: Params{number}) -> String {{
                format!("{{}} {{}} {number}", params.path, params.limit)
            }}

            #[pi::on("turn_start")]
            async fn handler_{number}(turn: &pi::events::TurnStart) {{
                std::hint::black_box(turn.turn_index);
            }}"#
        )
    });
    Ok(std::fs::write(
        std::path::Path::new(&std::env::var("OUT_DIR")?).join("crowd.rs"),
        items.collect::<String>(),
    )?)
}
