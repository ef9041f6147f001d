//! `#[pi::command]` and `#[pi::shortcut]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, LitStr, Path, Result};

use crate::function::{Call, Function};
use crate::registration::{entry, local};
use crate::{docs, options};

pub fn expand(tokens: TokenStream, function: &Function) -> Result<TokenStream> {
    let mut name: Option<LitStr> = None;
    let mut complete: Option<Path> = None;
    let mut is_builtin = false;
    options::parse(
        tokens,
        &["name", "complete", "builtin"],
        |option, meta| match option {
            "builtin" => {
                is_builtin = true;
                Ok(())
            }
            "name" => options::set(&mut name, meta),
            _ => options::set(&mut complete, meta),
        },
    )?;
    let name = name.unwrap_or_else(|| function.default_name());
    let text = name.value();
    if text.is_empty() || text.contains(|c: char| c.is_whitespace() || c == '/' || c == ':') {
        return Err(Error::new(
            name.span(),
            "a command's name is one word without `/` or `:`, such as `\"my-command\"`",
        ));
    }

    let arguments = match function.first_argument_type() {
        Some(ty) => quote_spanned!(ty.span()=> ::pi::__private::command_arguments::<#ty>()),
        None => plain_text(),
    };
    let payloads = vec![local("args").into_token_stream()];
    let mut command = command(&name, &arguments, payloads, function);
    if let Some(complete) = complete {
        command = quote!(#command.complete(#complete));
    }
    if is_builtin {
        command = quote!(#command.builtin());
    }
    let item = quote!(::pi::__private::Item::Command(#command));
    Ok(entry(&function.signature.ident, &item))
}

/// A shortcut is a command without text, so all of its arguments are extractors.
pub fn expand_shortcut(tokens: TokenStream, function: &Function) -> Result<TokenStream> {
    let advice = "name the key in quotes: `#[pi::shortcut(\"ctrl+shift+x\")]`";
    let name: LitStr = syn::parse2(tokens).map_err(|error| Error::new(error.span(), advice))?;
    let command = command(&name, &plain_text(), Vec::new(), function);
    let key = quote_spanned!(name.span()=> ::pi::ui::Key::of_shortcut(#name));
    let item = quote!({
        const __PI_KEY: ::pi::ui::Key = #key;
        ::pi::__private::Item::Shortcut(__PI_KEY, #command)
    });
    Ok(entry(&function.signature.ident, &item))
}

fn plain_text() -> TokenStream {
    quote!(::pi::__private::command_arguments::<::std::string::String>())
}

/// `arguments` is an expression that says how the command's text is read.
fn command(
    name: &LitStr,
    arguments: &TokenStream,
    payloads: Vec<TokenStream>,
    function: &Function,
) -> TokenStream {
    let args = local("args");
    let site = local("site");
    let returned = function.returned();
    let Call {
        lookups,
        waits,
        expression,
    } = function.call(payloads);
    let doc = docs::text_or_empty(&function.attrs);
    let result = quote_spanned! {function.return_span()=>
        ::pi::__private::CommandReturn::into_result(#returned)
    };
    quote! {
        #arguments.command(#name, #doc, |#args, #site| async move {
            let #site = &#site;
            #lookups
            #waits
            let #returned = #expression;
            #result
        })
    }
}
