//! A tool call and its result.

use std::time::{Duration, Instant};

use pi::ToolOutput;
use pi::message::{Content, ToolResultMessage};
use pi::ui::{Line, Role, Stylize, Text, View, layout};
use serde_json::Value;

use super::Painter;
use super::painter::State;
use super::partial;

/// How many of the last lines of an argument are shown while it arrives.
const STREAMED_LINES: usize = 10;
const TIME_WIDTH: u16 = 8;

pub struct Call {
    pub id: String,
    name: String,
    /// `None` until the model has sent them all.
    arguments: Option<Value>,
    /// Their JSON so far.
    pub streamed: String,
    started: Option<Instant>,
    duration: Duration,
    output: Option<Box<Output>>,
}

struct Output {
    /// Without its images.
    result: ToolOutput,
    /// While this is `Running`, the output is the tool's latest report of its progress.
    state: State,
}

impl Call {
    pub fn new(id: String, name: String, arguments: Option<Value>) -> Self {
        Self {
            id,
            name,
            arguments,
            streamed: String::new(),
            started: None,
            duration: Duration::ZERO,
            output: None,
        }
    }

    pub fn start(&mut self) {
        self.started = Some(Instant::now());
    }

    pub fn progress(&mut self, partial: ToolOutput) {
        self.output = Some(Box::new(Output {
            result: ToolOutput::text(partial.to_text()).details(partial.details),
            state: State::Running,
        }));
    }

    pub fn finish(&mut self, result: &ToolResultMessage) {
        let state = if result.is_error {
            State::Failed
        } else {
            State::Succeeded
        };
        let mut output =
            ToolOutput::text(Content::join_text(&result.content)).details(result.details.clone());
        output.is_error = result.is_error;
        self.output = Some(Box::new(Output {
            result: output,
            state,
        }));
        // A handler may have changed the arguments, and the user should see those that were used.
        if result.arguments.is_some() {
            self.arguments = result.arguments.clone();
        }
        self.started = None;
        self.duration = Duration::from_millis(result.duration_ms.unwrap_or_default());
    }

    pub fn elapsed(&self) -> Duration {
        match self.started {
            Some(started) => started.elapsed(),
            None => self.duration,
        }
    }

    pub fn render(&self, painter: &Painter) -> Vec<Line<'static>> {
        if self.arguments.is_none()
            && let Some(arguments) = partial::parse(&self.streamed)
        {
            return self.render_streaming(&arguments, painter);
        }
        let heading = self.heading(painter);
        let mut time = String::new();
        if self.elapsed().as_secs() > 0 {
            time = format!(" {}", crate::numbers::duration(self.elapsed()));
        }
        match &self.output {
            Some(output) => painter.block(output.state, heading, time, self.body(output, painter)),
            None => painter.block(State::Running, heading, time, Text::default()),
        }
    }

    pub fn is_running(&self) -> bool {
        self.output
            .as_ref()
            .is_none_or(|output| output.state == State::Running)
    }

    /// Renderers take whole params, so until then the path and the text that is arriving are shown.
    fn render_streaming(&self, arguments: &Value, painter: &Painter) -> Vec<Line<'static>> {
        let view = painter.view_beside_gutter();
        let mut heading = self.default_heading(painter);
        if let Some(path) = arguments["path"].as_str() {
            heading.push_span(view.span(Role::Accent, format!(" {path}")));
        }
        let text = partial::last_text(arguments).unwrap_or_default();
        let hidden = text.lines().count().saturating_sub(STREAMED_LINES);
        let mut body = Text::default();
        if hidden > 0 {
            body.push_line(view.span(Role::Dim, format!("… {hidden} earlier lines")));
        }
        for line in text.lines().skip(hidden) {
            body.push_line(layout::clip(
                view.span(Role::ToolOutput, line.to_owned()).into(),
                view.width,
            ));
        }
        painter.block(State::Running, heading.into(), String::new(), body)
    }

    fn heading(&self, painter: &Painter) -> Text<'static> {
        if let Some(arguments) = &self.arguments {
            let view = painter.view_beside_gutter();
            let custom =
                painter.render_by_extension(|ui| ui.render_call(&self.name, arguments, &view));
            if let Some(text) = custom {
                return text;
            }
        }
        let line = self.default_heading(painter);
        let view = painter.view_beside_gutter();
        // Room is left for the time.
        if view.is_expanded {
            line.into()
        } else {
            layout::clip(line, view.width.saturating_sub(TIME_WIDTH).max(1)).into()
        }
    }

    fn body(&self, output: &Output, painter: &Painter) -> Text<'static> {
        let view = painter.view_beside_gutter();
        let arguments = self.arguments.as_ref().unwrap_or(&Value::Null);
        let is_partial = output.state == State::Running;
        match painter.render_by_extension(|ui| {
            ui.render_result(&self.name, arguments, &output.result, is_partial, &view)
        }) {
            Some(text) => text,
            None => output.default_body(&view),
        }
    }

    /// Renders the tool's label, its first argument, and the others by name.
    fn default_heading(&self, painter: &Painter) -> Line<'static> {
        let view = &painter.view;
        let mut line = Line::from(view.span(Role::ToolTitle, self.label(painter)).bold());
        if let Some(Value::Object(arguments)) = &self.arguments {
            for (index, (name, value)) in arguments.iter().enumerate() {
                let span = match value {
                    Value::String(text) if index == 0 => {
                        view.span(Role::Accent, format!(" {text}"))
                    }
                    other => view.span(Role::Muted, format!(" {name}={other}")),
                };
                line.push_span(span);
            }
        }
        line
    }

    fn label(&self, painter: &Painter) -> String {
        if let Some(context) = painter.context {
            for tool in context.tools() {
                if tool.item.name() == self.name {
                    return tool.item.display_name().into();
                }
            }
        }
        self.name.clone()
    }
}

impl Output {
    /// An error is shown whole. Until the view is expanded, progress shows only its last line, and
    /// a result nothing.
    fn default_body(&self, view: &View) -> Text<'static> {
        let text = self.result.to_text();
        match self.state {
            State::Failed => view.output(Role::Error, &text).into(),
            _ if view.is_expanded => view.output(Role::ToolOutput, &text).into(),
            State::Running => match view.output(Role::ToolOutput, &text).pop() {
                Some(last_line) => last_line.into(),
                None => Text::default(),
            },
            State::Succeeded => Text::default(),
        }
    }
}
