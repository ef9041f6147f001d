//! Replays the fuzzer's seeds and findings.

use pi_tests::fuzz::TARGETS;

#[test]
fn each_target_holds_on_its_saved_inputs() {
    for (name, target) in TARGETS {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("fuzz")
            .join(name);
        let inputs = folder
            .read_dir()
            .unwrap()
            .map(|file| std::fs::read(file.unwrap().path()).unwrap());
        assert!(
            inputs.map(|input| target(&input)).count() > 0,
            "{name} has no inputs"
        );
    }
}
