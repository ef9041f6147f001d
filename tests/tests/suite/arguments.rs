//! Repairing and validating arguments. The `jsonschema` crate is the oracle.

use fastrand::Rng;
use pi::Params;
use pi::schema::{repair, validate};

use crate::prelude::*;

#[pi::params]
#[expect(dead_code, reason = "it exists for its schema")]
struct Sample {
    #[param(min = 1)]
    count: Option<u32>,
    flag: Option<bool>,
    names: Option<Vec<String>>,
    inner: Option<probe::Echo>,
}

#[test]
fn slips_that_lose_nothing_are_mended() {
    for (mut sent, meant) in [
        (
            json!({ "count": "3", "flag": "True" }),
            json!({ "count": 3, "flag": true }),
        ),
        (json!({ "count": 3.0, "flag": null }), json!({ "count": 3 })),
        (json!({ "names": "one" }), json!({ "names": ["one"] })),
        (
            json!({ "names": "[\"a\", \"b\"]" }),
            json!({ "names": ["a", "b"] }),
        ),
        (
            json!({ "inner": "{\"text\": 7}", "extra": 1 }),
            json!({ "inner": { "text": "7" }, "extra": 1 }),
        ),
        (json!(""), json!({})),
    ] {
        assert_eq!(
            (repair(&Sample::schema(), &mut sent), &sent),
            (vec![], &meant)
        );
        assert!(Sample::from_arguments(&sent).is_ok());
    }
}

#[test]
fn the_rest_is_refused_with_its_path() {
    for (mut sent, complaint) in [
        (
            json!({ "count": 3.5 }),
            "count: must be of type integer, not 3.5",
        ),
        (json!({ "count": 0 }), "count: must be at least 1, not 0"),
        (
            json!({ "names": "[\"a\", \"b" }),
            "names: must be of type array",
        ),
        (
            json!({ "names": ["a", {}] }),
            "names[1]: must be of type string",
        ),
        (json!({ "inner": {} }), "inner.text: is required"),
        (
            (0..100).fold(json!({}), |inner, _| json!({ "x": inner })),
            "nested more than 64 levels",
        ),
    ] {
        assert_has!(repair(&Sample::schema(), &mut sent)[0], complaint);
    }
}

const KEYS: [&str; 3] = ["a", "b", "ab"];

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

fn any_value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 5 } else { 7 }) {
        0 => pick(rng, &[Value::Null, true.into(), false.into()]),
        1 | 2 => pick(
            rng,
            &[
                json!(-1),
                json!(0),
                json!(1),
                json!(2),
                json!(2.0),
                json!(2.5),
                json!(u64::MAX),
            ],
        ),
        3 | 4 => pick(rng, &["", "a", "ab", "é🦀", "2", "true", "[1]", "{}"]).into(),
        5 => (0..rng.u8(..4))
            .map(|_| any_value(rng, depth - 1))
            .collect(),
        _ => (0..rng.u8(..4))
            .map(|_| (pick(rng, &KEYS), any_value(rng, depth - 1)))
            .collect(),
    }
}

fn any_schema(rng: &mut Rng, depth: u8) -> Value {
    const TYPES: [&str; 7] = [
        "null", "boolean", "integer", "number", "string", "array", "object",
    ];
    let keyword = |rng: &mut Rng| match rng.u8(..if depth == 0 { 9 } else { 16 }) {
        0..=2 => ("type", pick(rng, &TYPES).into()),
        3 => (
            pick(
                rng,
                &["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"],
            ),
            rng.i8(-1..3).into(),
        ),
        4 => (
            pick(
                rng,
                &[
                    "minLength",
                    "maxLength",
                    "minItems",
                    "maxItems",
                    "minProperties",
                ],
            ),
            rng.u8(..3).into(),
        ),
        5 => ("pattern", pick(rng, &["^a", "b$", "^.$"]).into()),
        6 => ("const", any_value(rng, 1)),
        7 => ("enum", json!([any_value(rng, 1), "ab"])),
        8 => pick(
            rng,
            &[
                ("required", json!(["a"])),
                ("uniqueItems", true.into()),
                ("additionalProperties", false.into()),
            ],
        ),
        9 | 10 => (
            "properties",
            json!({ pick(rng, &KEYS): any_schema(rng, depth - 1) }),
        ),
        11 => (
            "patternProperties",
            json!({ "^a": any_schema(rng, depth - 1) }),
        ),
        12 | 13 => (
            pick(
                rng,
                &["items", "additionalProperties", "additionalItems", "not"],
            ),
            any_schema(rng, depth - 1),
        ),
        _ => (
            pick(rng, &["anyOf", "oneOf", "allOf", "items"]),
            json!([any_schema(rng, depth - 1), any_schema(rng, depth - 1)]),
        ),
    };
    (0..rng.u8(1..4)).map(|_| keyword(rng)).collect()
}

#[test]
fn the_validator_agrees_with_the_oracle_and_repair_keeps_what_fits() {
    let mut rng = Rng::with_seed(1);
    let mut fitting = 0;
    for _ in 0..1500 {
        let schema = any_schema(&mut rng, 3);
        // TypeBox writes tuples as draft 7 does.
        let Ok(oracle) = jsonschema::draft7::new(&schema) else {
            continue;
        };
        for _ in 0..20 {
            let value = any_value(&mut rng, 2);
            let fits = oracle.is_valid(&value);
            assert_eq!(
                validate(&schema, &value).is_empty(),
                fits,
                "{value} against {schema}"
            );
            fitting += usize::from(fits);

            let mut mended = value.clone();
            let is_mended = repair(&schema, &mut mended).is_empty();
            assert_eq!(
                is_mended,
                oracle.is_valid(&mended),
                "{value} became {mended} against {schema}"
            );
            assert!(
                is_mended || !fits,
                "{value} became {mended} against {schema}"
            );
        }
    }
    assert!(
        (5000..25_000).contains(&fitting),
        "{fitting} of the values fit, which tests too little"
    );
}
