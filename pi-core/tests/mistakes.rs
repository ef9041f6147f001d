//! What the compiler says about each mistake that an author can make. `TRYBUILD=overwrite` renews
//! the snapshots.

#[test]
fn each_mistake_is_one_error_with_its_message() -> std::io::Result<()> {
    trybuild::TestCases::new().compile_fail("tests/mistakes/*.rs");

    for entry in std::fs::read_dir("tests/mistakes")? {
        let path = entry?.path().with_extension("stderr");
        let errors = std::fs::read_to_string(&path)?
            .lines()
            .filter(|line| line.starts_with("error"))
            .count();
        assert_eq!(errors, 1, "{}", path.display());
    }
    Ok(())
}
