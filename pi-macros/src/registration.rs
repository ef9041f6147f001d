//! The entry that every attribute adds to the distributed slice.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

/// A name that the user's code can neither see nor shadow.
pub fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// A local, placed at `span` for error messages.
pub fn local_at(name: &str, span: Span) -> Ident {
    Ident::new(name, Span::mixed_site().located_at(span))
}

/// Registers the `Item` that the expression `item` builds, under the extension that encloses
/// `name`.
pub fn entry(name: &Ident, item: &TokenStream) -> TokenStream {
    let owner = owner(name);
    let text = name.to_string();
    quote! {
        #[allow(clippy::let_unit_value)]
        const _: () = {
            #[::pi::__private::linkme::distributed_slice(::pi::__private::ENTRIES)]
            #[linkme(crate = ::pi::__private::linkme)]
            static __PI_ENTRY: ::pi::__private::Entry = ::pi::__private::Entry {
                extension: || #owner,
                location: ::pi::__here!(#text),
                build: || #item,
            };
        };
    }
}

/// The extension that encloses `name`. See `pi::__private::Scope` for how it is found.
pub fn owner(name: &Ident) -> TokenStream {
    let find =
        quote_spanned!(name.span()=> ::pi::__private::enclosing(::pi::__scope!().__pi_declared()));
    quote!({
        #[allow(unused_imports)]
        use ::pi::__private::Declares as _;
        #find
    })
}
