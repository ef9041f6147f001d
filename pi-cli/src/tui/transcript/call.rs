//! A tool call and its result.

use std::time::{Duration, Instant};

use pi::ToolOutput;
use pi::message::{Content, ToolResultMessage};
use pi::ui::{Line, Role, Stylize, Subject, Text, View};
use serde_json::{Value, json};

use super::Painter;

pub struct Call {
    pub id: String,
    name: String,
    /// `None` while they stream.
    arguments: Option<Value>,
    started: Option<Instant>,
    took: Duration,
    output: Option<Box<Output>>,
}

struct Output {
    text: String,
    details: Value,
    /// `None` for progress.
    has_failed: Option<bool>,
}

impl Call {
    pub fn new(id: String, name: String, arguments: Option<Value>) -> Self {
        Self {
            id,
            name,
            arguments,
            started: None,
            took: Duration::ZERO,
            output: None,
        }
    }

    pub fn start(&mut self) {
        self.started = Some(Instant::now());
    }

    pub fn progress(&mut self, partial: ToolOutput) {
        self.output = Some(
            Output {
                text: partial.to_text(),
                details: partial.details,
                has_failed: None,
            }
            .into(),
        );
    }

    pub fn finish(&mut self, result: &ToolResultMessage) {
        let (text, details) = (Content::join_text(&result.content), result.details.clone());
        self.output = Some(
            Output {
                text,
                details,
                has_failed: Some(result.is_error),
            }
            .into(),
        );
        self.arguments = result.arguments.clone().or(self.arguments.take());
        (self.started, self.took) = (
            None,
            Duration::from_millis(result.duration_ms.unwrap_or_default()),
        );
    }

    pub fn elapsed(&self) -> Duration {
        self.started.map_or(self.took, |started| started.elapsed())
    }

    pub fn render(&self, painter: &Painter) -> Vec<Line<'static>> {
        let view = &painter.inner();
        let drawn = self.arguments.as_ref().and_then(|arguments| {
            painter.by_extension(Subject::Call, &self.name, view, || arguments.clone())
        });
        let body = self.output.as_deref().map(
            |output @ Output {
                 text,
                 details,
                 has_failed,
             }| {
                let (is_error, is_partial) = (*has_failed == Some(true), has_failed.is_none());
                let data = || {
                    json!({
                        "params": self.arguments,
                        "details": details,
                        "text": text,
                        "is_error": is_error,
                        "is_partial": is_partial,
                    })
                };
                painter
                    .by_extension(Subject::Result, &self.name, view, data)
                    .unwrap_or_else(|| output.plain(view))
            },
        );
        let time = Some(self.elapsed())
            .filter(|time| time.as_secs() > 0)
            .map(|time| format!(" {}", crate::numbers::duration(time)));
        let mark = painter.mark(self.output.as_ref().and_then(|output| output.has_failed));
        painter.block(
            mark,
            drawn.unwrap_or_else(|| self.plain(painter).into()),
            time.unwrap_or_default(),
            body.unwrap_or_default(),
        )
    }

    /// The tool's label, its first argument, and the others by name.
    fn plain(&self, painter: &Painter) -> Line<'static> {
        let (view, tools) = (
            &painter.view,
            painter
                .context
                .iter()
                .flat_map(|context| context.registry().tools()),
        );
        let label = tools
            .map(|tool| &tool.item)
            .find(|tool| tool.name() == self.name)
            .map_or(&*self.name, |tool| tool.display_name());
        let arguments = self
            .arguments
            .iter()
            .filter_map(Value::as_object)
            .flatten()
            .enumerate()
            .map(|(index, (name, value))| match value {
                Value::String(text) if index == 0 => view.span(Role::Accent, format!(" {text}")),
                other => view.span(Role::Muted, format!(" {name}={other}")),
            });
        [view.span(Role::ToolTitle, label.to_owned()).bold()]
            .into_iter()
            .chain(arguments)
            .collect()
    }
}

impl Output {
    fn plain(&self, view: &View) -> Text<'static> {
        match self.has_failed {
            Some(true) => view.lines(Role::Error, &self.text).collect(),
            _ if view.is_expanded => view.lines(Role::ToolOutput, &self.text).collect(),
            None => view
                .lines(Role::ToolOutput, &self.text)
                .next_back()
                .into_iter()
                .collect(),
            Some(false) => Text::default(),
        }
    }
}
