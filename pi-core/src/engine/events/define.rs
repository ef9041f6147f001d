//! What an event is, and the macro that defines the table of them.

/// An event that handlers can be registered for.
pub trait Event: sealed::Sealed + Send + Sync + 'static {
    /// The name that [`on`](crate::on) takes.
    const NAME: &'static str;
    #[doc(hidden)]
    const INDEX: usize;
    /// What it means when one of its handlers fails.
    const ON_FAILURE: OnFailure;
    /// What a handler may decide.
    type Outcome: Outcome;
}

/// An event that a handler may take by `&mut`, to change it for those that follow.
pub trait Changeable: Event {}

/// What a handler decides. The default decides nothing.
pub trait Outcome: Default + Send + 'static {
    /// Whether this outcome ends the chain of handlers.
    fn is_final(&self) -> bool;
}

/// What it means when a handler returns an error, panics or is dropped by an abort. It is always
/// reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum OnFailure {
    /// The other handlers still run, and the agent carries on.
    Report,
    /// What the event announces does not happen, unless the handler takes `&Event` and returns
    /// `()`.
    StopUnlessObserver,
    /// What the event announces does not happen.
    Stop,
    /// The same, and whoever asked for it gets the handler's own error.
    StopWithCause,
}

pub(super) mod sealed {
    pub trait Sealed {}
}

/// Each row is `"name" => Payload(read | change, OnFailure) -> Outcome { fields }`.
macro_rules! events {
    ($(
        $(#[$doc:meta])*
        $name:literal => $payload:ident($access:ident, $on_failure:ident) -> $outcome:ty {
            $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
        }
    )*) => {
        enum Index { $($payload),* }

        /// The name of every event.
        pub const NAMES: &[&str] = &[$($name),*];

        $(
            #[doc = concat!("`", $name, "`:")]
            $(#[$doc])*
            #[derive(Debug, Clone)]
            #[non_exhaustive]
            pub struct $payload { $($(#[$field_doc])* pub $field: $type,)* }

            impl define::sealed::Sealed for $payload {}

            impl Event for $payload {
                const NAME: &'static str = $name;
                const INDEX: usize = Index::$payload as usize;
                const ON_FAILURE: OnFailure = OnFailure::$on_failure;
                type Outcome = $outcome;
            }

            define::events!(@$access $payload);
        )*

        #[doc(hidden)]
        #[macro_export]
        macro_rules! __with_event {
            ($wanted:literal, $body:expr) => {
                ::pi::__private::find_event!($wanted { $body } $($name => $payload,)*)
            };
        }
    };
    (@read $payload:ident) => {};
    (@change $payload:ident) => { impl Changeable for $payload {} };
}

pub(super) use events;
