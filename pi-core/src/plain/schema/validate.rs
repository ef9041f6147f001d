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

/// For how many branches of a union a violation says why the value does not fit.
const MAX_EXPLAINED_BRANCHES: usize = 8;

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
    /// The top of a value, `depth` schemas from the root.
    fn top(depth: usize) -> Self {
        Self { step: None, depth }
    }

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

struct Report {
    /// `None` if only the verdict is wanted. The check then stops at the first violation.
    violations: Option<Vec<Violation>>,
}

impl Report {
    fn detailed() -> Self {
        Self {
            violations: Some(Vec::new()),
        }
    }

    fn verdict_only() -> Self {
        Self { violations: None }
    }

    fn is_detailed(&self) -> bool {
        self.violations.is_some()
    }

    fn add(&mut self, at: At, problem: fmt::Arguments) -> ControlFlow<()> {
        let Some(found) = &mut self.violations else {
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
        let mut report = Report::detailed();
        let _ = self.check(self.root, value, At::top(0), &mut report);
        if self.gave_up() {
            let problem =
                format!("nested more than {MAX_NESTING} levels deep, or too intricate to check");
            return vec![Violation {
                path: String::new(),
                problem,
            }];
        }
        report.violations.unwrap_or_default()
    }

    pub(super) fn fits(&self, schema: &Value, value: &Value, depth: usize) -> bool {
        let mut report = Report::verdict_only();
        let flow = self.check(schema, value, At::top(depth + 1), &mut report);
        flow.is_continue()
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
        if let Some(allowed) = schema.get("const")
            && !same(allowed, value)
        {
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
        for part in self.included(schema) {
            self.check(part, value, at.deeper(), report)?;
        }
        if schema
            .get("not")
            .is_some_and(|excluded| self.fits(excluded, value, at.depth))
        {
            report.add(at, format_args!("has a form that is excluded"))?;
        }
        // Counting stops at the number of fitting branches that settles the matter.
        for (keyword, enough) in [("anyOf", 1), ("oneOf", 2)] {
            let Some(Value::Array(branches)) = schema.get(keyword) else {
                continue;
            };
            let fitting = branches
                .iter()
                .filter(|branch| self.fits(branch, value, at.depth));
            match fitting.take(enough).count() {
                0 if report.is_detailed() => {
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
        for (index, branch) in branches.iter().enumerate().take(MAX_EXPLAINED_BRANCHES) {
            let mut report = Report::detailed();
            let _ = self.check(branch, value, at.deeper(), &mut report);
            if let Some(violations) = &report.violations
                && let Some(first) = violations.first()
            {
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
        for key in one_or_many(schema.get("required")) {
            if let Some(key) = key.as_str()
                && !fields.contains_key(key)
            {
                report.add(at.child(Step::Key(key)), format_args!("is required"))?;
            }
        }
        // Scalars go first, so that the wrong branch of a tagged union is left before its content
        // is walked.
        let is_nested = |field: &Value| field.is_array() || field.is_object();
        let scalars = fields.iter().filter(|(_, field)| !is_nested(field));
        let nested = fields.iter().filter(|(_, field)| is_nested(field));
        for (key, field) in scalars.chain(nested) {
            let at = at.child(Step::Key(key));
            for field_schema in field_schemas(schema, key) {
                if *field_schema == Value::Bool(false) && report.is_detailed() {
                    let known: Vec<_> = unknown::listed_keys(schema).collect();
                    report.add(at, format_args!("{}", unknown::describe(key, &known)))?;
                } else {
                    self.check(field_schema, field, at, report)?;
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
    if let Some(factor) = schema["multipleOf"].as_f64()
        && let Some(number) = number.as_f64()
    {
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
    if let Some(min) = schema[min].as_u64()
        && (count() as u64) < min
    {
        report.add(
            at,
            format_args!("must have at least {min} {unit}, not {}", count()),
        )?;
    }
    if let Some(max) = schema[max].as_u64()
        && (count() as u64) > max
    {
        report.add(
            at,
            format_args!("must have at most {max} {unit}, not {}", count()),
        )?;
    }
    Continue(())
}

fn compare(a: &Number, b: &Number) -> Option<Ordering> {
    if let Some(a) = a.as_i128()
        && let Some(b) = b.as_i128()
    {
        return Some(a.cmp(&b));
    }
    a.as_f64()?.partial_cmp(&b.as_f64()?)
}

/// Equality as JSON Schema has it, where `1` and `1.0` are the same.
fn same(a: &Value, b: &Value) -> bool {
    if a == b {
        return true;
    }
    let is_same_type = std::mem::discriminant(a) == std::mem::discriminant(b);
    is_same_type && !a.is_string() && canonical(a) == canonical(b)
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
