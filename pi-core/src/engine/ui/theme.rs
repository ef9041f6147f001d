//! The colours of the terminal UI.

use std::borrow::Cow;

use ratatui_core::style::Style;
use ratatui_core::text::{Line, Span};

macro_rules! roles {
    ($($role:ident = $key:literal, $doc:literal;)*) => {
        /// What a piece of text is for, which decides its colour.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Role {
            $(#[doc = concat!($doc, ": `", $key, "` in a theme file.")] $role,)*
        }

        impl Role {
            const ALL: &[Self] = &[$(Self::$role),*];

            /// Its key in a theme file.
            pub fn key(self) -> &'static str {
                match self {
                    $(Self::$role => $key,)*
                }
            }
        }
    };
}

roles! {
    Accent = "accent", "What stands out";
    Border = "border", "The frame of a dialog";
    BorderMuted = "borderMuted", "Quiet rules";
    Success = "success", "What went well";
    Error = "error", "What failed";
    Warning = "warning", "What may be wrong";
    Text = "text", "Ordinary text";
    Muted = "muted", "Text that matters less";
    Dim = "dim", "Hints";
    ThinkingText = "thinkingText", "The model's reasoning";
    SelectedBg = "selectedBg", "The background of the chosen row";
    UserMessageBg = "userMessageBg", "The background of a prompt";
    UserMessageText = "userMessageText", "A prompt";
    CustomMessageLabel = "customMessageLabel", "The heading of an extension's message";
    ToolTitle = "toolTitle", "A tool's name";
    ToolOutput = "toolOutput", "A tool's output";
    DiffAdded = "toolDiffAdded", "An added line";
    DiffRemoved = "toolDiffRemoved", "A removed line";
    DiffContext = "toolDiffContext", "An unchanged line";
    Heading = "mdHeading", "A heading";
    Link = "mdLink", "A link's text";
    LinkUrl = "mdLinkUrl", "A link's address";
    Code = "mdCode", "Code within a line";
    CodeBlock = "mdCodeBlock", "A block of code in no known language";
    Quote = "mdQuote", "A quotation";
    ListBullet = "mdListBullet", "A list's marks";
    SyntaxComment = "syntaxComment", "Comments";
    SyntaxKeyword = "syntaxKeyword", "Keywords";
    SyntaxFunction = "syntaxFunction", "Functions";
    SyntaxVariable = "syntaxVariable", "Variables";
    SyntaxString = "syntaxString", "Strings";
    SyntaxNumber = "syntaxNumber", "Numbers and constants";
    SyntaxType = "syntaxType", "Types";
    SyntaxOperator = "syntaxOperator", "Operators";
    BashMode = "bashMode", "The editor, when it holds a shell command";
}

/// A style for each [`Role`]. The default has no colours.
#[derive(Debug, Clone, Default)]
pub struct Theme {
    styles: Vec<Style>,
    pub(super) highlighter: Option<Highlighter>,
}

/// Takes a language's name and code, and gives the code's lines in the theme's colours.
type Highlighter = fn(&str, &str, &Theme) -> Vec<Line<'static>>;

impl PartialEq for Theme {
    fn eq(&self, other: &Self) -> bool {
        self.styles == other.styles
    }
}

impl Eq for Theme {}

impl Theme {
    /// A theme with the style that `style_of` gives each role.
    pub fn new<E>(mut style_of: impl FnMut(Role) -> Result<Style, E>) -> Result<Self, E> {
        let mut styles = Vec::with_capacity(Role::ALL.len());
        for &role in Role::ALL {
            styles.push(style_of(role)?);
        }
        Ok(Self {
            styles,
            highlighter: None,
        })
    }

    /// Sets the function behind [`View::code`](super::View::code). The front end supplies it,
    /// because the grammars are large.
    #[must_use]
    pub fn with_highlighter(self, highlighter: Highlighter) -> Self {
        Self {
            highlighter: Some(highlighter),
            ..self
        }
    }

    /// The style of a role.
    pub fn style(&self, role: Role) -> Style {
        self.styles.get(role as usize).copied().unwrap_or_default()
    }

    /// `text` in the style of a role.
    pub fn span(&self, role: Role, text: impl Into<Cow<'static, str>>) -> Span<'static> {
        Span::styled(text, self.style(role))
    }
}
