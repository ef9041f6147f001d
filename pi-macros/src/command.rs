//! `#[pi::command]`.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, LitStr, Path, Result};

use crate::function::Function;
use crate::registration::{entry, local, local_at};
use crate::{docs, options};

pub fn expand(tokens: TokenStream, function: &Function) -> Result<TokenStream> {
    let (mut name, mut complete) = (None::<LitStr>, None::<Path>);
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

    let (args, site) = (local("args"), local("site"));
    let payload = function.argument_types().next().map(|ty| {
        let args = local_at("args", ty.span());
        quote_spanned!(ty.span()=> ::pi::__private::command_text::<#ty>(#args))
    });
    let call = function.call(payload.unwrap_or_default());
    let returned = function.returned();
    let result = quote_spanned!(function.return_span()=> ::pi::__private::CommandReturn::into_result(#returned));
    let description = docs::text_or_empty(&function.attrs);
    let complete = complete.map(|complete| quote!(.complete(#complete)));
    let command = quote! {
        ::pi::__private::Item::Command(
            ::pi::Command::new(#name, ::pi::__private::unwrap_doc(#description), |#args, #site| async move {
                let #site = &#site;
                let #returned = #call;
                #result
            })
            #complete
        )
    };
    Ok(entry(&function.signature.ident, &command))
}
