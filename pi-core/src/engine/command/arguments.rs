//! The parsing, the usage and the completions of a command, from the schema of its params.

use anyhow::{Result, bail, ensure};
use serde_json::{Map, Value, json};

use super::Completion;
use super::words::{self, Word};
use crate::plain::{schema, text};

/// The name of the one field that stands for params which are no struct.
const LONE_FIELD: &str = "value";

pub struct Syntax {
    schema: Value,
    is_lone_value: bool,
}

#[derive(Clone, Copy)]
struct Field<'a> {
    key: &'a str,
    schema: &'a Value,
    is_required: bool,
}

impl<'a> Field<'a> {
    /// `dry_run` and `dryRun` are typed as `dry-run`.
    fn name(self) -> String {
        let mut name = String::new();
        for character in self.key.chars() {
            if character.is_uppercase() && !name.is_empty() {
                name.push('-');
            }
            name.extend(character.to_lowercase());
        }
        name.replace('_', "-")
    }

    fn is_switch(self) -> bool {
        self.schema["type"] == "boolean"
    }

    fn is_list(self) -> bool {
        self.schema["type"] == "array"
    }

    fn is_free_text(self) -> bool {
        self.schema["type"] == "string" && self.choices().is_empty()
    }

    fn description(self) -> &'a str {
        let text = self.schema["description"].as_str().unwrap_or_default();
        // The lines of an enum's variants follow the field's own.
        let first_line = text.lines().next().unwrap_or_default();
        if first_line.starts_with("- ") {
            ""
        } else {
            first_line
        }
    }

    /// The values of an enum, or of a list of one.
    fn choices(self) -> Vec<Completion> {
        let schema = if self.is_list() {
            &self.schema["items"]
        } else {
            self.schema
        };
        let mut choices = Vec::new();
        let description = schema["description"].as_str().unwrap_or_default();
        let listed = schema["enum"].as_array().into_iter().flatten();
        for value in listed.chain(schema.get("const")).filter_map(Value::as_str) {
            let prefix = format!("- {value}: ");
            let own = description
                .lines()
                .find_map(|line| line.strip_prefix(&prefix));
            choices.push(Completion::new(value, own.unwrap_or_default()));
        }
        choices
    }

    fn usage(self) -> String {
        if self.is_switch() {
            return format!("[--{}]", self.name());
        }
        let choices: Vec<_> = self
            .choices()
            .into_iter()
            .map(|choice| choice.value)
            .collect();
        let mut name = if choices.is_empty() {
            self.name()
        } else {
            choices.join("|")
        };
        if self.is_list() {
            name.push('…');
        }
        if self.is_required && !self.is_list() {
            format!("<{name}>")
        } else {
            format!("[{name}]")
        }
    }
}

/// The text of the last field, which takes all further words.
struct Rest<'a> {
    field: Field<'a>,
    typed: String,
    /// One word alone loses its quotes. Several are kept as they were typed.
    has_several_words: bool,
}

/// The arguments that some words have given.
#[derive(Default)]
struct Reading<'a> {
    values: Map<String, Value>,
    /// The option whose value is the next word.
    open_option: Option<Field<'a>>,
    rest: Option<Rest<'a>>,
    /// Whether `--` has come, after which no word is an option.
    are_options_over: bool,
}

impl Reading<'_> {
    fn set(&mut self, field: Field<'_>, text: &str) {
        match self.values.get_mut(field.key) {
            Some(Value::Array(items)) => items.push(text.into()),
            _ => {
                let value = if field.is_list() {
                    json!([text])
                } else {
                    json!(text)
                };
                self.values.insert(field.key.into(), value);
            }
        }
    }
}

impl Syntax {
    /// `is_optional` says whether the type can be read from no value, as an `Option` can.
    pub fn new(mut schema: Value, is_optional: bool) -> Self {
        let is_lone_value = schema["type"] != "object";
        if is_lone_value {
            // An `Option` has the schema of its value beside that of null.
            if is_optional && schema["anyOf"][1]["type"] == "null" {
                schema = schema["anyOf"][0].take();
            }
            let required: &[&str] = if is_optional { &[] } else { &[LONE_FIELD] };
            schema = json!({
                "type": "object",
                "properties": { LONE_FIELD: schema },
                "required": required,
            });
        }
        Self {
            schema,
            is_lone_value,
        }
    }

    fn fields(&self) -> impl Iterator<Item = Field<'_>> {
        let required = self.schema["required"].as_array();
        let properties = self.schema["properties"].as_object().into_iter().flatten();
        properties.map(move |(key, schema)| Field {
            key,
            schema,
            is_required: required.is_some_and(|keys| keys.iter().any(|other| other == key)),
        })
    }

    fn positionals(&self) -> impl Iterator<Item = Field<'_>> {
        self.fields().filter(|field| !field.is_switch())
    }

    /// The field that the next plain word is for. A list takes all that are left.
    fn next_positional(&self, reading: &Reading<'_>) -> Option<Field<'_>> {
        self.positionals()
            .find(|field| field.is_list() || !reading.values.contains_key(field.key))
    }

    pub fn usage(&self) -> String {
        let switches = self.fields().filter(|field| field.is_switch());
        let parts: Vec<_> = self
            .positionals()
            .chain(switches)
            .map(Field::usage)
            .collect();
        parts.join(" ")
    }

    pub fn help(&self, command: &str) -> String {
        let mut help = format!("Usage: /{command} {}", self.usage())
            .trim_end()
            .to_owned();
        let width = self
            .fields()
            .map(|field| field.name().len())
            .max()
            .unwrap_or_default();
        for field in self
            .fields()
            .filter(|field| !field.description().is_empty())
        {
            help += &format!("\n  --{:width$}  {}", field.name(), field.description());
        }
        help
    }

    pub fn parse(&self, text: &str) -> Result<Value> {
        let Reading {
            mut values,
            open_option,
            ..
        } = self.read(&words::split(text))?;
        if let Some(field) = open_option {
            bail!("`--{}` needs a value", field.name());
        }
        for field in self.fields().filter(|field| field.is_required) {
            if field.is_switch() {
                values.entry(field.key).or_insert(false.into());
            } else if field.is_list() {
                values.entry(field.key).or_insert(json!([]));
            }
            ensure!(
                values.contains_key(field.key),
                "{} is missing",
                field.usage()
            );
        }

        let mut arguments = Value::Object(values);
        if let Some(violation) = schema::repair_for_type(&self.schema, &mut arguments).first() {
            bail!("{violation}");
        }
        if self.is_lone_value {
            return Ok(arguments[LONE_FIELD].take());
        }
        Ok(arguments)
    }

    fn read(&self, words: &[Word<'_>]) -> Result<Reading<'_>> {
        let mut reading = Reading::default();
        for word in words {
            if let Some(field) = reading.open_option.take() {
                reading.set(field, word.text);
            } else if !self.read_option(word, &mut reading)? {
                self.read_positional(word, &mut reading)?;
            }
        }
        if let Some(rest) = reading.rest.take()
            && rest.has_several_words
        {
            reading.set(rest.field, &rest.typed);
        }
        Ok(reading)
    }

    /// Says whether the word was an option.
    fn read_option<'a>(&'a self, word: &Word<'_>, reading: &mut Reading<'a>) -> Result<bool> {
        let Some(option) = word.text.strip_prefix("--") else {
            return Ok(false);
        };
        if word.is_quoted || reading.are_options_over {
            return Ok(false);
        }
        let (name, value) = match option.split_once('=') {
            Some((name, value)) => (name, Some(value)),
            None => (option, None),
        };

        let Some(field) = self.fields().find(|field| field.name() == name) else {
            if option.is_empty() {
                reading.are_options_over = true;
                // Within free text it is also a dash, which stays.
                return Ok(reading.rest.is_none());
            }
            // Free text may speak of other programs' options.
            ensure!(reading.rest.is_some(), self.describe_unknown(name));
            return Ok(false);
        };
        match value {
            Some(value) => reading.set(field, value),
            None if field.is_switch() => reading.set(field, "true"),
            None => reading.open_option = Some(field),
        }
        Ok(true)
    }

    fn describe_unknown(&self, name: &str) -> String {
        let names: Vec<_> = self.fields().map(Field::name).collect();
        let name = text::excerpt(name, 80);
        match text::closest(&name, names.iter().map(String::as_str)) {
            Some(meant) => format!("there is no option `--{name}`: did you mean `--{meant}`?"),
            None => format!("there is no option `--{name}`"),
        }
    }

    fn read_positional<'a>(&'a self, word: &Word<'_>, reading: &mut Reading<'a>) -> Result<()> {
        if let Some(rest) = &mut reading.rest {
            rest.typed.push_str(word.typed);
            rest.has_several_words = true;
            return Ok(());
        }
        let Some(field) = self.next_positional(reading) else {
            bail!(
                "`{}` is one argument too many",
                text::excerpt(word.text, 80)
            );
        };
        reading.set(field, word.text);
        let is_last = self
            .positionals()
            .last()
            .is_some_and(|last| last.key == field.key);
        if is_last && field.is_free_text() {
            reading.rest = Some(Rest {
                field,
                typed: word.typed.trim_start().into(),
                has_several_words: false,
            });
        }
        Ok(())
    }

    /// Each completion replaces all of `typed`.
    pub fn complete(&self, typed: &str) -> Vec<Completion> {
        let partial = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
        let before = &typed[..typed.len() - partial.len()];
        let Ok(reading) = self.read(&words::split(before)) else {
            return Vec::new();
        };

        let mut completions = Vec::new();
        if reading.open_option.is_none() && partial.starts_with('-') {
            for field in self
                .fields()
                .filter(|field| !reading.values.contains_key(field.key))
            {
                completions.push(Completion::new(
                    format!("--{}", field.name()),
                    field.description(),
                ));
            }
        } else if let Some(field) = reading.open_option.or(self.next_positional(&reading)) {
            completions = field.choices();
        }
        completions.retain(|completion| completion.value.starts_with(partial));
        for completion in &mut completions {
            completion.value.insert_str(0, before);
        }
        completions
    }
}
