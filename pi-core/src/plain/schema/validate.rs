//! Checks a value against the keywords that tool schemas use. Annotations, such as `format`, are
//! not checked.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::fmt::{self, Write};
use std::ops::ControlFlow::{self, Break, Continue};

use serde_json::{Map, Number, Value};

use super::{
    MAX_NESTING, MAX_VIOLATIONS, Violation, Walk, field_schemas, has_type, item_schema,
    matches_pattern, one_or_many, unknown,
};
use crate::plain::text::excerpt;

/// A place in the value and in the schema.
#[derive(Clone, Copy)]
struct At<'a> {
    step: Option<(&'a At<'a>, Step<'a>)>,
    depth: usize,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl<'a> At<'a> {
    fn child(&'a self, step: Step<'a>) -> Self {
        Self {
            step: Some((self, step)),
            depth: self.depth + 1,
        }
    }

    fn deeper(self) -> Self {
        Self {
            depth: self.depth + 1,
            ..self
        }
    }
}

impl fmt::Display for At<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.step {
            None => Ok(()),
            Some((parent, Step::Index(index))) => write!(f, "{parent}[{index}]"),
            Some((At { step: None, .. }, Step::Key(key))) => f.write_str(&excerpt(key, 80)),
            Some((parent, Step::Key(key))) => write!(f, "{parent}.{}", excerpt(key, 80)),
        }
    }
}

/// Collects violations, or with `None` stops at the first without wording it.
struct Report(Option<Vec<Violation>>);

impl Report {
    fn add(&mut self, at: At, problem: fmt::Arguments) -> ControlFlow<()> {
        let Some(found) = &mut self.0 else {
            return Break(());
        };
        found.push(Violation {
            path: at.to_string(),
            problem: problem.to_string(),
        });
        if found.len() < MAX_VIOLATIONS {
            Continue(())
        } else {
            Break(())
        }
    }
}

/// Shows a value briefly, and only when a violation is worded.
struct Brief<'a>(&'a Value);

impl fmt::Display for Brief<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&excerpt(&self.0.to_string(), 60))
    }
}

impl Walk<'_> {
    pub(super) fn violations(&self, value: &Value) -> Vec<Violation> {
        let mut report = Report(Some(Vec::new()));
        let _ = self.check(
            self.root,
            value,
            At {
                step: None,
                depth: 0,
            },
            &mut report,
        );
        if self.gave_up() {
            let problem =
                format!("nested more than {MAX_NESTING} levels deep, or too intricate to check");
            return vec![Violation {
                path: String::new(),
                problem,
            }];
        }
        report.0.unwrap_or_default()
    }

    pub(super) fn fits(&self, schema: &Value, value: &Value, depth: usize) -> bool {
        self.check(
            schema,
            value,
            At {
                step: None,
                depth: depth + 1,
            },
            &mut Report(None),
        )
        .is_continue()
    }

    fn check(&self, schema: &Value, value: &Value, at: At, report: &mut Report) -> ControlFlow<()> {
        if !self.step(at.depth) {
            return Break(());
        }
        if *schema == Value::Bool(false) {
            return report.add(at, format_args!("is not allowed"));
        }
        let types = one_or_many(schema.get("type"));
        if !types.is_empty() && !types.iter().any(|name| has_type(value, name)) {
            let names = types
                .iter()
                .filter_map(Value::as_str)
                .collect::<Vec<_>>()
                .join(" or ");
            return report.add(
                at,
                format_args!("must be of type {names}, not {}", Brief(value)),
            );
        }
        if let Some(allowed) = schema.get("const").filter(|allowed| !same(allowed, value)) {
            report.add(at, format_args!("must be {allowed}, not {}", Brief(value)))?;
        }
        if let Some(allowed @ Value::Array(list)) = schema.get("enum")
            && !list.iter().any(|one| same(one, value))
        {
            report.add(
                at,
                format_args!("must be one of {allowed}, not {}", Brief(value)),
            )?;
        }
        match value {
            Value::Number(number) => check_number(schema, number, at, report)?,
            Value::String(text) => check_string(schema, text, at, report)?,
            Value::Array(items) => self.check_array(schema, items, at, report)?,
            Value::Object(fields) => self.check_object(schema, fields, at, report)?,
            Value::Null | Value::Bool(_) => {}
        }
        self.check_combinations(schema, value, at, report)
    }

    fn check_combinations(
        &self,
        schema: &Value,
        value: &Value,
        at: At,
        report: &mut Report,
    ) -> ControlFlow<()> {
        for part in self
            .referent(schema)
            .into_iter()
            .chain(one_or_many(schema.get("allOf")))
        {
            self.check(part, value, at.deeper(), report)?;
        }
        if schema
            .get("not")
            .is_some_and(|excluded| self.fits(excluded, value, at.depth))
        {
            report.add(at, format_args!("has a form that is excluded"))?;
        }
        for (keyword, enough) in [("anyOf", 1), ("oneOf", 2)] {
            let Some(Value::Array(branches)) = schema.get(keyword) else {
                continue;
            };
            match branches
                .iter()
                .filter(|branch| self.fits(branch, value, at.depth))
                .take(enough)
                .count()
            {
                0 if report.0.is_some() => {
                    report.add(at, format_args!("{}", self.explain(branches, value, at)))?
                }
                0 => return Break(()),
                1 => {}
                _ => report.add(at, format_args!("fits more than one of the allowed forms"))?,
            }
        }
        Continue(())
    }

    /// Says for each branch of a union why the value does not fit it.
    fn explain(&self, branches: &[Value], value: &Value, at: At) -> String {
        let mut text = "fits none of the allowed forms".to_owned();
        for (index, branch) in branches.iter().enumerate().take(8) {
            let mut report = Report(Some(Vec::new()));
            let _ = self.check(branch, value, at.deeper(), &mut report);
            if let Some(first) = report.0.as_ref().and_then(|found| found.first()) {
                let _ = write!(
                    text,
                    "; form {}: {}",
                    index + 1,
                    excerpt(&first.to_string(), 240)
                );
            }
        }
        text
    }

    fn check_array(
        &self,
        schema: &Value,
        items: &[Value],
        at: At,
        report: &mut Report,
    ) -> ControlFlow<()> {
        check_count(
            schema,
            ["minItems", "maxItems"],
            "items",
            || items.len(),
            at,
            report,
        )?;
        if schema["uniqueItems"] == true {
            let mut seen = HashSet::new();
            if let Some(repeated) = items.iter().find(|item| !seen.insert(canonical(item))) {
                report.add(at, format_args!("must not repeat {}", Brief(repeated)))?;
            }
        }
        for (index, item) in items.iter().enumerate() {
            if let Some(item_schema) = item_schema(schema, index) {
                self.check(item_schema, item, at.child(Step::Index(index)), report)?;
            }
        }
        Continue(())
    }

    fn check_object(
        &self,
        schema: &Value,
        fields: &Map<String, Value>,
        at: At,
        report: &mut Report,
    ) -> ControlFlow<()> {
        check_count(
            schema,
            ["minProperties", "maxProperties"],
            "fields",
            || fields.len(),
            at,
            report,
        )?;
        for key in one_or_many(schema.get("required"))
            .iter()
            .filter_map(Value::as_str)
        {
            if !fields.contains_key(key) {
                report.add(at.child(Step::Key(key)), format_args!("is required"))?;
            }
        }
        // Scalars go first, so that the wrong branch of a tagged union is left before its content
        // is walked.
        for nested in [false, true] {
            for (key, field) in fields
                .iter()
                .filter(|(_, field)| (field.is_array() || field.is_object()) == nested)
            {
                for field_schema in field_schemas(schema, key) {
                    let at = at.child(Step::Key(key));
                    if *field_schema == Value::Bool(false) && report.0.is_some() {
                        let known: Vec<_> = unknown::listed_keys(schema).collect();
                        report.add(at, format_args!("{}", unknown::describe(key, &known)))?;
                    } else {
                        self.check(field_schema, field, at, report)?;
                    }
                }
            }
        }
        Continue(())
    }
}

fn check_number(schema: &Value, number: &Number, at: At, report: &mut Report) -> ControlFlow<()> {
    type Bound = (&'static str, &'static str, fn(Ordering) -> bool);
    const BOUNDS: [Bound; 4] = [
        ("minimum", "at least", Ordering::is_ge),
        ("maximum", "at most", Ordering::is_le),
        ("exclusiveMinimum", "above", Ordering::is_gt),
        ("exclusiveMaximum", "below", Ordering::is_lt),
    ];
    for (keyword, words, holds) in BOUNDS {
        if let Some(Value::Number(bound)) = schema.get(keyword)
            && !compare(number, bound).is_some_and(holds)
        {
            report.add(at, format_args!("must be {words} {bound}, not {number}"))?;
        }
    }
    if let Some((number, factor)) = number.as_f64().zip(schema["multipleOf"].as_f64()) {
        // 0.3 / 0.1 is not quite 3 in binary.
        let quotient = number / factor;
        if (quotient - quotient.round()).abs() > 1e-9 {
            report.add(
                at,
                format_args!("must be a multiple of {factor}, not {number}"),
            )?;
        }
    }
    Continue(())
}

fn check_string(schema: &Value, text: &str, at: At, report: &mut Report) -> ControlFlow<()> {
    check_count(
        schema,
        ["minLength", "maxLength"],
        "characters",
        || text.chars().count(),
        at,
        report,
    )?;
    match schema["pattern"].as_str() {
        Some(pattern) if matches_pattern(pattern, text) == Some(false) => {
            report.add(at, format_args!("must match the pattern {pattern}"))
        }
        _ => Continue(()),
    }
}

fn check_count(
    schema: &Value,
    [min, max]: [&str; 2],
    unit: &str,
    count: impl Fn() -> usize,
    at: At,
    report: &mut Report,
) -> ControlFlow<()> {
    if let Some(min) = schema[min].as_u64().filter(|min| (count() as u64) < *min) {
        report.add(
            at,
            format_args!("must have at least {min} {unit}, not {}", count()),
        )?;
    }
    if let Some(max) = schema[max].as_u64().filter(|max| (count() as u64) > *max) {
        report.add(
            at,
            format_args!("must have at most {max} {unit}, not {}", count()),
        )?;
    }
    Continue(())
}

fn compare(a: &Number, b: &Number) -> Option<Ordering> {
    match a.as_i128().zip(b.as_i128()) {
        Some((a, b)) => Some(a.cmp(&b)),
        None => a.as_f64()?.partial_cmp(&b.as_f64()?),
    }
}

/// Equality as JSON Schema has it, where `1` and `1.0` are the same.
fn same(a: &Value, b: &Value) -> bool {
    a == b
        || (!a.is_string()
            && std::mem::discriminant(a) == std::mem::discriminant(b)
            && canonical(a) == canonical(b))
}

fn canonical(value: &Value) -> Value {
    match value {
        Value::Number(number) => super::repair::as_integer(number).unwrap_or_else(|| value.clone()),
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (key.clone(), canonical(field)))
            .collect(),
        _ => value.clone(),
    }
}
