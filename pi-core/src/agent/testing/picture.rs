//! Draws the parts of a test's screen as plain text.

use std::collections::HashMap;

use ratatui_core::layout::Rect;

use super::parts::{HEIGHT, Parts, WIDTH};
use crate::data::message::{AssistantMessage, Block, Message, ToolOutput};
use crate::data::session::EntryData;
use crate::engine::Context;
use crate::engine::ui::{
    Component, EditorLines, FooterData, Line, Modal, Placement, Text, Theme, View, layout,
};

/// The columns and the rows that an overlay's frame takes.
const FRAME: (u16, u16) = (4, 2);

pub struct Picture<'a> {
    parts: &'a mut Parts,
    context: &'a Context,
    theme: Theme,
    footer: FooterData,
}

fn plain(lines: impl IntoIterator<Item = Line<'static>>) -> String {
    let rows: Vec<_> = lines
        .into_iter()
        .map(|line| line.to_string().trim_end().to_owned())
        .collect();
    rows.join("\n")
}

fn view<'a>(theme: &'a Theme, footer: &'a FooterData, is_expanded: bool) -> View<'a> {
    View {
        footer,
        is_expanded,
        ..View::new(WIDTH, HEIGHT, theme)
    }
}

impl<'a> Picture<'a> {
    pub fn new(parts: &'a mut Parts, context: &'a Context) -> Self {
        let theme = Theme::default();
        let data = FooterData::read(context).unwrap_or_default();
        let mut statuses = Vec::new();
        for status in parts.statuses.values_mut() {
            statuses.push(layout::clip(status(&view(&theme, &data, false)), WIDTH));
        }
        Self {
            parts,
            context,
            theme,
            footer: data.with_statuses(statuses),
        }
    }

    pub fn statuses(&self) -> Vec<String> {
        self.footer.statuses().iter().map(Line::to_string).collect()
    }

    pub fn widgets(&mut self, placement: Placement) -> String {
        let view = view(&self.theme, &self.footer, self.parts.is_expanded);
        let mut lines = Vec::new();
        for widget in &mut self.parts.widgets {
            if widget.placement == placement {
                lines.extend(layout::fit(widget.component.render(&view), &view));
            }
        }
        plain(lines)
    }

    pub fn editor(&mut self) -> String {
        let view = view(&self.theme, &self.footer, self.parts.is_expanded);
        let text = match &mut self.parts.editor {
            Some(editor) => editor.render(&view),
            None => self.parts.field.render(&view),
        };
        let rule = Line::from("─".repeat(WIDTH.into()));
        let mut lines = EditorLines::new(layout::fit(text, &view), rule);
        for (_, wrapper) in &mut self.parts.wrappers {
            wrapper.decorate(&mut lines, &view);
        }
        lines.rows.insert(0, lines.top);
        lines.rows.push(lines.bottom);
        plain(layout::fit(lines.rows.into(), &view))
    }

    pub fn dialog(&mut self) -> Option<String> {
        let view = view(&self.theme, &self.footer, self.parts.is_expanded);
        let modal = self
            .parts
            .modals
            .iter_mut()
            .find(|modal| modal.overlay.is_none())?;
        Some(titled(modal.title.clone(), modal, view))
    }

    pub fn overlays(&mut self) -> Vec<String> {
        let view = view(&self.theme, &self.footer, self.parts.is_expanded);
        let mut texts = Vec::new();
        for index in self.parts.visible_modals() {
            let modal = &mut self.parts.modals[index];
            let Some(overlay) = modal.overlay.as_ref().map(|handle| handle.state().layout) else {
                continue;
            };
            let (width, height) = overlay.limits(Rect::new(0, 0, WIDTH, HEIGHT));
            let (columns, rows) = if overlay.has_frame { FRAME } else { (0, 0) };
            let inner = view.resized(width.saturating_sub(columns), height.saturating_sub(rows));
            texts.push(titled(overlay.title, modal, inner));
        }
        texts
    }

    pub fn conversation(&self) -> String {
        let mut view = View::new(WIDTH, HEIGHT, &self.theme);
        view.is_expanded = self.parts.is_expanded;
        let ui = self.context.ui();
        let entries = self.context.conversation.session.recent_entries();

        let mut results = HashMap::new();
        for message in entries.iter().filter_map(|entry| entry.message()) {
            if let Some(result) = message.as_tool_result() {
                results.insert(
                    result.tool_call_id.clone(),
                    super::output_of(result.clone()),
                );
            }
        }

        let mut texts = Vec::new();
        for entry in &entries {
            if let EntryData::Custom { custom_type, data } = &entry.data {
                texts.extend(ui.render_entry(custom_type, data, &view));
            }
            let Some(message) = entry.message() else {
                continue;
            };
            match &*message {
                Message::Assistant(reply) => texts.extend(self.reply(reply, &results, &view)),
                Message::Custom(custom) if custom.display => {
                    texts.push(
                        ui.render_message(custom, &view)
                            .unwrap_or_else(|| message.text().into()),
                    );
                }
                Message::Custom(_) | Message::ToolResult(_) => {}
                _ => texts.push(message.text().into()),
            }
        }
        plain(
            texts
                .into_iter()
                .flat_map(|text| layout::wrap_text(text, WIDTH)),
        )
    }

    fn reply(
        &self,
        reply: &AssistantMessage,
        results: &HashMap<String, ToolOutput>,
        view: &View,
    ) -> Vec<Text<'static>> {
        let ui = self.context.ui();
        let mut texts = Vec::new();
        for block in &reply.content {
            match block {
                Block::Text { text, .. } => texts.push(text.clone().into()),
                Block::Thinking { .. } => {
                    let label = self.parts.thinking_label.as_deref().unwrap_or("Thinking…");
                    texts.push(label.to_owned().into());
                }
                Block::ToolCall(call) => {
                    let heading = ui.render_call(&call.name, &call.arguments, view);
                    texts.push(
                        heading
                            .unwrap_or_else(|| format!("{} {}", call.name, call.arguments).into()),
                    );
                    if let Some(output) = results.get(&call.id) {
                        let is_partial = false;
                        let body =
                            ui.render_result(&call.name, &call.arguments, output, is_partial, view);
                        texts.push(body.unwrap_or_else(|| output.to_text().into()));
                    }
                }
            }
        }
        texts
    }
}

fn titled(title: String, modal: &mut Modal, mut view: View<'_>) -> String {
    let mut lines = Vec::new();
    if !title.is_empty() {
        lines.push(Line::from(title));
        view.height = view.height.saturating_sub(1);
    }
    lines.extend(layout::fit(modal.component.render(&view), &view));
    plain(lines)
}
