//! The macros that declare and list extensions.

/// Declares the enclosing crate or module an extension. What is registered in it and in its
/// submodules belongs to it.
///
/// The name shows in messages and listings, and is the key of the extension's section in
/// `settings.json`. Lists of other extensions' names may follow it:
///
/// | Option | Meaning |
/// |---|---|
/// | `needs = ["a"]` | These must be in the binary's list, and run before this one |
/// | `before = ["a"]`, `after = ["a"]` | This one runs before or after these, if they are in the list |
///
/// The list is reordered to satisfy them, and if that cannot be done the agent does not start.
///
/// ```standalone_crate
/// pi::extension!("audit", needs = ["bash"], before = ["guard"]);
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! extension {
    ($name:literal $(, $option:ident = $names:tt)* $(,)?) => {
        #[doc(hidden)]
        #[allow(dead_code)]
        pub const __PI_BUNDLE: $crate::__private::Listed = {
            static EXTENSION: $crate::Extension = {
                let extension = $crate::Extension::new(
                    $crate::__private::extension_name($name),
                    $crate::__here!($name),
                );
                $(let extension = $crate::__private::extension_option!(extension, $option = $names);)*
                extension
            };
            $crate::__private::inventory::submit!($crate::__private::Linked(&EXTENSION));

            pub struct Declaration;
            impl<Outer> $crate::__private::Declares<Declaration>
                for $crate::__private::Scope<
                    { $crate::__private::declaring_module(::core::module_path!()) },
                    Outer,
                >
            {
                fn __pi_declared(&self) -> &'static $crate::Extension {
                    &EXTENSION
                }
            }
            $crate::__private::Listed::new($crate::Bundle::One(&EXTENSION))
        };
    };
}

/// Makes the enclosing crate or module one listable name for several extensions, in the order
/// given.
///
/// Each item is the path of an extension or of another bundle, and may have a `#[cfg(..)]` in
/// front.
#[macro_export]
macro_rules! bundle {
    ($($items:tt)*) => {
        #[doc(hidden)]
        pub const __PI_BUNDLE: $crate::__private::Listed =
            $crate::__private::Listed::new($crate::extensions![$($items)*]);
    };
}

/// An ordered list of extensions as a [`Bundle`](crate::Bundle), for a test or an embedded agent.
///
/// Each item is the path of a crate or a module that calls [`extension!`] or [`bundle!`]. Naming it
/// here is what keeps the linker from dropping it.
#[macro_export]
macro_rules! extensions {
    ($($(#[$attribute:meta])* $($segment:ident)::+),* $(,)?) => {
        $crate::Bundle::Many(const {
            &[$($(#[$attribute])* {
                // The inner import wins where there is one. The outer one exists to word the error.
                #[allow(unused_imports)]
                use $crate::__private::undeclared::*;
                {
                    #[allow(unused_imports)]
                    use $($segment)::+::*;
                    $crate::__private::listed(__PI_BUNDLE)
                }
            }),*]
        })
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __here {
    ($item:expr) => {
        $crate::registry::Location {
            module: ::core::module_path!(),
            line: ::core::line!(),
            column: ::core::column!(),
            item: $item,
            file: ::core::file!(),
        }
    };
}

/// The calling module and its ancestors, innermost first, as a chain of `Scope`s.
#[doc(hidden)]
#[macro_export]
macro_rules! __scope {
    () => { <$crate::__scope!(6 5 4 3 2 1)>::NEW };
    ($depth:literal) => { $crate::__scope!(@ $depth, $crate::__private::Undeclared) };
    ($depth:literal $($outer:literal)+) => {
        $crate::__scope!(@ $depth, $crate::__scope!($($outer)+))
    };
    (@ $depth:literal, $outer:ty) => {
        $crate::__private::Scope<
            { $crate::__private::module_id(::core::module_path!(), $depth) },
            $outer,
        >
    };
}

/// Names the function that [recovers](crate::process::recovery) from the journals with this name.
///
/// ```standalone_crate
/// use pi::process::recovery::Abandoned;
///
/// pi::recovery!("deploy", release_lock);
///
/// fn release_lock(journal: &mut Abandoned) {
///     if let Ok(Some(lock)) = pi::fs::read_text(&journal.folder.join("lock-path"))
///         && let Err(error) = std::fs::remove_file(&lock)
///     {
///         journal.warn(format!("cannot remove {lock}: {error}"));
///     }
/// }
/// # fn main() {}
/// ```
#[macro_export]
macro_rules! recovery {
    ($name:literal, $function:path $(,)?) => {
        const _: () = {
            #[$crate::__private::linkme::distributed_slice(
                $crate::process::recovery::RECOVERY_HANDLERS
            )]
            #[linkme(crate = $crate::__private::linkme)]
            static HANDLER: (&str, fn(&mut $crate::process::recovery::Abandoned)) =
                ($name, $function);
        };
    };
}
