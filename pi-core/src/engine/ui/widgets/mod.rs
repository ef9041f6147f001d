//! The widgets of the terminal UI, for extensions' own components. Those that take keys follow the
//! user's [`Keymap`](super::Keymap).
//!
//! Each is a [`Component`](super::Component), so it can be shown by itself or drawn as a part of
//! another:
//!
//! ```
//! # async fn example(ctx: pi::Context) {
//! use pi::ui::widgets::{Markdown, Pager, SelectList};
//!
//! let ui = ctx.ui();
//! let colour = ui.overlay("Colour", SelectList::new(ui.keymap(), ["red", "green"])).await;
//! ui.custom("Notes", Pager::new(ui.keymap(), Markdown::new("# Long notes"))).await;
//! # }
//! ```

mod list;
mod loader;
mod markdown;
mod pager;
mod paragraph;
mod select_list;
mod settings_list;
mod text_field;

pub use self::list::List;
pub use self::loader::Loader;
pub use self::markdown::Markdown;
pub use self::pager::Pager;
pub use self::paragraph::Paragraph;
pub use self::select_list::SelectList;
pub use self::settings_list::{Setting, SettingsList};
pub use self::text_field::TextField;
