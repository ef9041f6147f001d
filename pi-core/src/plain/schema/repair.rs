//! Mends the slips that models make in arguments, where mending loses nothing.

use serde_json::{Map, Number, Value};

use super::{Walk, field_schemas, has_type, item_schema, one_or_many, unknown};
use crate::plain::json;

impl Walk<'_> {
    pub(super) fn repair(&self, schema: &Value, value: &mut Value, depth: usize) {
        if !self.step(depth) {
            return;
        }
        retype(one_or_many(schema.get("type")), value);
        match value {
            Value::Object(fields) => self.repair_fields(schema, fields, depth),
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    if let Some(item_schema) = item_schema(schema, index) {
                        self.repair(item_schema, item, depth + 1);
                    }
                }
            }
            _ => {}
        }
        for part in self.included(schema) {
            self.repair(part, value, depth + 1);
        }
        for keyword in ["anyOf", "oneOf"] {
            self.repair_union(one_or_many(schema.get(keyword)), value, depth);
        }
    }

    fn repair_fields(&self, schema: &Value, fields: &mut Map<String, Value>, depth: usize) {
        let required = one_or_many(schema.get("required"));
        fields.retain(|key, field| {
            let schemas = field_schemas(schema, key);
            let is_forbidden = schemas.contains(&&Value::Bool(false));
            let is_empty_extra = is_forbidden && unknown::says_nothing(key, field);
            let means_absent = field.is_null()
                && !required.iter().any(|name| name == key.as_str())
                && !schemas.iter().all(|one| self.fits(one, field, depth));
            if is_empty_extra || means_absent {
                return false;
            }
            for field_schema in schemas {
                self.repair(field_schema, field, depth + 1);
            }
            true
        });
    }

    /// A branch that fits as it is wins. Otherwise the value changes only if all branches that can
    /// be made to fit agree.
    fn repair_union(&self, branches: &[Value], value: &mut Value, depth: usize) {
        if let Some(branch) = branches
            .iter()
            .find(|branch| self.fits(branch, value, depth))
        {
            return self.repair(branch, value, depth + 1);
        }
        let mut agreed: Option<Value> = None;
        for branch in branches {
            let mut repaired = value.clone();
            self.repair(branch, &mut repaired, depth + 1);
            if !self.fits(branch, &repaired, depth) {
                continue;
            }
            match &agreed {
                Some(first) if *first != repaired => return,
                Some(_) => {}
                None => agreed = Some(repaired),
            }
        }
        if let Some(repaired) = agreed {
            *value = repaired;
        }
    }
}

fn retype(types: &[Value], value: &mut Value) {
    let allows = |name: &str| types.iter().any(|one| one == name);
    let has_allowed_type = types.iter().any(|name| has_type(value, name));
    if !has_allowed_type {
        for name in types.iter().filter_map(Value::as_str) {
            if let Some(converted) = convert(value, name) {
                *value = converted;
                break;
            }
        }
    }
    // The schema takes `3.0` for an integer and serde does not.
    if let Some(number) = value.as_number()
        && allows("integer")
        && !allows("number")
        && let Some(integer) = as_integer(number)
    {
        *value = integer;
    }
}

fn convert(value: &Value, wanted: &str) -> Option<Value> {
    let decoded = value
        .as_str()
        .and_then(|text| json::parse_from_model(text).ok());
    match (wanted, value) {
        ("integer", Value::String(_)) => as_integer(decoded?.as_number()?),
        ("number", Value::String(_)) => decoded.filter(Value::is_number),
        ("boolean", Value::String(text)) => match text.trim().to_lowercase().as_str() {
            "true" => Some(Value::Bool(true)),
            "false" => Some(Value::Bool(false)),
            _ => None,
        },
        ("boolean", Value::Number(number)) => match number.as_u64() {
            Some(1) => Some(Value::Bool(true)),
            Some(0) => Some(Value::Bool(false)),
            _ => None,
        },
        // A fraction is not converted, because parsing has already turned `1.10` into `1.1`.
        ("string", Value::Number(number)) if !number.is_f64() => Some(number.to_string().into()),
        ("string", Value::Bool(flag)) => Some(flag.to_string().into()),
        ("object", Value::String(text)) if text.trim().is_empty() => Some(Map::new().into()),
        ("object", Value::String(_)) => decoded.filter(Value::is_object),
        ("array", Value::Null) => None,
        ("array", Value::String(text)) => match decoded {
            Some(list @ Value::Array(_)) => Some(list),
            _ if is_broken_list(text) || text.is_empty() => None,
            _ => Some(Value::Array(vec![value.clone()])),
        },
        ("array", one) => Some(Value::Array(vec![one.clone()])),
        _ => None,
    }
}

fn is_broken_list(text: &str) -> bool {
    text.trim_start()
        .strip_prefix('[')
        .is_some_and(|rest| rest.trim_start().starts_with(['"', '\'', '{', '[']))
}

/// The number as an integer, if it is one exactly.
pub fn as_integer(number: &Number) -> Option<Value> {
    const LARGEST_EXACT: f64 = (1_u64 << 53) as f64;
    if !number.is_f64() {
        return Some(number.clone().into());
    }
    let float = number.as_f64()?;
    if float.fract() != 0.0 || float.abs() >= LARGEST_EXACT {
        return None;
    }
    Some(Value::from(float as i64))
}
