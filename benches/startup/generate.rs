//! Writes the extension of the binary `crowded`. `CROWD` changes its size, for measuring compile
//! time.

use std::path::PathBuf;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-env-changed=CROWD");
    let count: usize = match std::env::var("CROWD") {
        Ok(count) => count.parse()?,
        Err(_) => 1000,
    };
    let mut code = String::new();
    for number in 0..count {
        code += &format!(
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
        );
    }
    let out_dir = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out_dir.join("crowd.rs"), code)?;
    Ok(())
}
