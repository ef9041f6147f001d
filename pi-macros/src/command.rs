//! `#[pi::command]` and `#[pi::shortcut]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, LitStr, Path, Result};

use crate::function::{Function, extractor};
use crate::registration::{entry, local, local_at};
use crate::{docs, options};

pub fn expand(tokens: TokenStream, function: &Function) -> Result<TokenStream> {
    let mut name: Option<LitStr> = None;
    let mut complete: Option<Path> = None;
    options::parse(tokens, &["name", "complete"], |option, meta| match option {
        "name" => options::set(&mut name, meta),
        _ => options::set(&mut complete, meta),
    })?;
    let name = name.unwrap_or_else(|| function.default_name());
    let text = name.value();
    if text.is_empty() || text.contains(|c: char| c.is_whitespace() || c == '/' || c == ':') {
        return Err(Error::new(
            name.span(),
            "a command's name is one word without `/` or `:`, such as `\"my-command\"`",
        ));
    }

    let payload = match function.first_argument_type() {
        Some(ty) => {
            let args = local_at("args", ty.span());
            quote_spanned!(ty.span()=> ::pi::__private::command_text::<#ty>(#args))
        }
        None => TokenStream::new(),
    };
    let mut command = command(&name, payload, function);
    if let Some(complete) = complete {
        command = quote!(#command.complete(#complete));
    }
    let item = quote!(::pi::__private::Item::Command(#command));
    Ok(entry(&function.signature.ident, &item))
}

/// A shortcut is a command without text, so all of its arguments are extractors.
pub fn expand_shortcut(tokens: TokenStream, function: &Function) -> Result<TokenStream> {
    let advice = "name the key in quotes: `#[pi::shortcut(\"ctrl+shift+x\")]`";
    let name: LitStr = syn::parse2(tokens).map_err(|error| Error::new(error.span(), advice))?;
    let first_argument = match function.first_argument_type() {
        Some(ty) => extractor(ty),
        None => TokenStream::new(),
    };
    let command = command(&name, first_argument, function);
    let key = quote_spanned!(name.span()=> ::pi::ui::Key::of_shortcut(#name));
    let item = quote!({
        const __PI_KEY: ::pi::ui::Key = #key;
        ::pi::__private::Item::Shortcut(__PI_KEY, #command)
    });
    Ok(entry(&function.signature.ident, &item))
}

fn command(name: &LitStr, first_argument: TokenStream, function: &Function) -> TokenStream {
    let args = local("args");
    let site = local("site");
    let returned = function.returned();
    let call = function.call(first_argument);
    let doc = docs::text_or_empty(&function.attrs);
    let result = quote_spanned! {function.return_span()=>
        ::pi::__private::CommandReturn::into_result(#returned)
    };
    quote! {
        ::pi::Command::new(#name, ::pi::__private::unwrap_doc(#doc), |#args, #site| async move {
            let #site = &#site;
            let #returned = #call;
            #result
        })
    }
}
