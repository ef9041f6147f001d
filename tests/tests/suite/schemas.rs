//! Schemas against those of real TypeBox, which `scripts/typebox-shapes.sh` writes to
//! `schemas.json`.

#![expect(dead_code, reason = "the types exist for their schemas")]

use std::collections::{BTreeMap, BTreeSet};

use pi::Params;

use crate::prelude::*;

#[pi::params]
struct Point {
    x: f64,
}

#[pi::params]
#[serde(deny_unknown_fields)]
struct Closed {
    x: f64,
}

#[pi::params]
#[serde(rename_all = "lowercase")]
enum Colour {
    Red,
    Green,
}

#[pi::params]
enum Speed {
    /// Cuts corners.
    Fast,
    Usual,
    /// Checks all.
    Slow,
}

#[pi::params]
#[serde(untagged)]
enum Either {
    Text(String),
    Number(f64),
}

#[pi::params]
#[serde(tag = "kind")]
enum Action {
    Stop,
    Go { to: String },
}

/// Equality of maps overlooks order, and the order of fields matters to models.
fn field_order(schema: &Value) -> Vec<&String> {
    schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, _)| name)
        .collect()
}

macro_rules! shapes {
    ($($name:ident { $($fields:tt)* })*) => {$(
        #[test]
        fn $name() {
            #[pi::params]
            struct Shape { $($fields)* }

            let typebox: Value = include_str!("schemas.json").parse().unwrap();
            let ours = Shape::schema();
            let theirs = &typebox[stringify!($name)];
            assert_eq!((&ours, field_order(&ours)), (theirs, field_order(theirs)));
        }
    )*};
}

shapes! {
    string { a: String }
    number { a: f64 }
    integer { a: i64 }
    unsigned { a: u64 }
    byte { a: u8 }
    boolean { a: bool }
    path { a: std::path::PathBuf }
    any { a: Value }
    empty {}
    optional { a: Option<String>, b: bool }
    declaration_order { z: bool, m: bool, a: bool }
    keyword_names { title: String, format: i64, r#type: bool, description: String }
    renamed { #[serde(rename = "topK")] top_k: f64 }
    described {
        /// Wrapped over
        /// two lines.
        a: String
    }
    defaults { #[param(default = 5)] a: i64, #[param(default = "x")] b: String }
    bounds { #[param(min = 1, max = 5)] a: u8 }
    lengths { #[param(min_len = 1, max_len = 9)] a: String }
    pattern { #[param(pattern = "^a+$")] a: String }
    list { #[param(min_len = 1)] a: Vec<String> }
    set { a: BTreeSet<String> }
    matrix { a: Vec<Vec<f64>> }
    nullable_items { a: Vec<Option<String>> }
    tuple { a: (String, f64) }
    map { a: BTreeMap<String, f64> }
    map_by_integer { a: BTreeMap<i64, String> }
    nested { a: Point, b: Vec<Point> }
    optional_nested { a: Option<Point> }
    flattened { #[serde(flatten)] a: Point }
    closed { a: Closed }
    unit_enum { a: Colour }
    optional_enum { a: Option<Colour> }
    default_enum { #[param(default = Colour::Green)] a: Colour }
    documented_enum { a: Speed }
    untagged_union { a: Either }
    tagged_union { a: Action }
}

#[test]
fn only_recursion_needs_definitions() {
    #[pi::params]
    struct Node {
        children: Vec<Node>,
    }
    #[pi::params]
    struct Tree {
        root: Node,
    }

    let schema = Tree::schema();
    assert_eq!(schema["$defs"].as_object().unwrap().len(), 1);
    let violations = pi::schema::validate(
        &schema,
        &json!({ "root": { "children": [{ "children": [{}] }] } }),
    );
    assert_eq!(
        violations[0].to_string(),
        "root.children[0].children[0].children: is required"
    );
}

#[test]
fn a_type_may_derive_the_traits_itself() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Own {
        x: f64,
    }

    assert_eq!(Own::schema(), Point::schema());
}
