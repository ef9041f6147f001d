//! `#[pi::on]`.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Error, Ident, LitStr, Result, Token, Type, TypeReference};

use crate::function::{Call, Function};
use crate::options;
use crate::registration::{entry, local, local_at};

struct Options {
    event: LitStr,
    tool: Option<LitStr>,
}

fn parse_options(input: ParseStream) -> Result<Options> {
    let event: LitStr = input.parse().map_err(|e| {
        Error::new(
            e.span(),
            "name the event in quotes: `#[pi::on(\"tool_call\")]`",
        )
    })?;
    input.parse::<Option<Token![,]>>()?;
    let mut tool: Option<LitStr> = None;
    options::parse(input.parse()?, &["tool"], |_, meta| {
        options::set(&mut tool, meta)
    })?;
    match &tool {
        Some(tool) if !["tool_call", "tool_result"].contains(&event.value().as_str()) => {
            Err(Error::new(
                tool.span(),
                "`tool` goes with \"tool_call\" and \"tool_result\" only: \
                 compare the event's `tool_name` instead",
            ))
        }
        _ => Ok(Options { event, tool }),
    }
}

pub fn expand(tokens: TokenStream, function: &Function) -> Result<TokenStream> {
    let Options {
        event: event_name,
        tool,
    } = parse_options.parse2(tokens)?;
    let reference = match function.first_argument_type().map(ungroup) {
        Some(Type::Reference(reference)) => Some(reference),
        None => None,
        Some(other) => {
            let message = "a handler's first argument is the event, borrowed: \
                           take `&Event` to observe or gate, or `&mut Event` to change it";
            return Err(Error::new_spanned(other, message));
        }
    };
    let event = local("event");
    let site = local("site");
    let mut arguments = Arguments::default();
    if let Some(first) = reference {
        if tool.is_none() {
            arguments.add_event(first);
        } else {
            arguments.add_params(first, &event_name, function)?;
        }
    }
    let Arguments {
        setup,
        payloads,
        changes,
    } = arguments;
    let Call {
        lookups,
        waits,
        expression,
    } = function.call(payloads);
    let returned = function.returned();
    let constructor = if changes {
        quote!(change)
    } else {
        quote!(observe)
    };
    // This is a marker for the type that the function returns, without a `Result` around it. From
    // that, `observe` tells a handler that only watches from one that decides.
    let plain = local_at("plain", function.return_span());
    let outcome = quote_spanned! {function.return_span()=>
        ::pi::__private::outcome::<__PiEvent, _, _>(#returned, #plain)
    };
    let only_tool = tool.map(|tool| quote!(.only_tool(#tool)));
    let closure = quote! {
        |#event, #site, #plain| ::std::boxed::Box::pin(async move {
            #setup
            #lookups
            #waits
            let #returned = #expression;
            #outcome
        })
    };
    let handler = quote! {
        ::pi::__with_event!(#event_name, ::pi::__private::Item::Handler(
            ::pi::__private::#constructor::<__PiEvent, _>(#closure) #only_tool
        ))
    };
    Ok(entry(&function.signature.ident, &handler))
}

/// The arguments in front of a handler's extractors.
#[derive(Default)]
struct Arguments {
    /// The statements that have to come before the call.
    setup: TokenStream,
    payloads: Vec<TokenStream>,
    /// Whether the event is taken by `&mut`.
    changes: bool,
}

impl Arguments {
    fn add_event(&mut self, reference: &TypeReference) {
        let ty = &reference.elem;
        let span = ty.span();
        let event = local_at("event", span);
        self.changes = reference.mutability.is_some();
        self.payloads.push(if self.changes {
            quote_spanned!(span=> ::pi::__private::payload_mut::<#ty, __PiEvent>(#event))
        } else {
            quote_spanned!(span=> ::pi::__private::payload::<#ty, __PiEvent>(#event))
        });
    }

    /// A handler for one tool takes that tool's params. One of `tool_result` may take the event
    /// after them.
    fn add_params(
        &mut self,
        reference: &TypeReference,
        event_name: &LitStr,
        function: &Function,
    ) -> Result<()> {
        let is_for_results = event_name.value() == "tool_result";
        if reference.mutability.is_some() {
            let advice = if is_for_results {
                "take `&Params` first, and `&mut ToolResult` after it"
            } else {
                "take `&Params`, or drop `tool` and take `&mut ToolCall`"
            };
            let message = format!("typed params are read-only: {advice}");
            return Err(Error::new_spanned(reference, message));
        }

        let ty = &reference.elem;
        let event = local("event");
        let params = local("params");
        let proof = quote_spanned!(ty.span()=> ::pi::__private::handler_params::<#ty>());
        self.setup = quote!(let #params = #proof.input_of(&#event.input)?;);
        self.payloads.push(quote!(&#params));

        let second = function.argument_types().nth(1).map(ungroup);
        if is_for_results && let Some(Type::Reference(result)) = second {
            self.add_event(result);
        }
        Ok(())
    }
}

/// A type that came through a `macro_rules!` fragment is wrapped in an invisible group.
fn ungroup(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungroup(&group.elem),
        other => other,
    }
}

/// Expands `"name" { body } "a" => A, "b" => B,` to the body, with `__PiEvent` as the type that
/// goes with the name. For an unknown name the body is left out, because it would add errors of its
/// own.
pub fn find_event(input: TokenStream) -> Result<TokenStream> {
    let parser = |input: ParseStream| {
        let wanted: LitStr = input.parse()?;
        let body: proc_macro2::Group = input.parse()?;
        let mut events = Vec::new();
        while !input.is_empty() {
            let name = input.parse::<LitStr>()?.value();
            input.parse::<Token![=>]>()?;
            events.push((name, input.parse::<Ident>()?));
            input.parse::<Token![,]>()?;
        }
        Ok((wanted, body.stream(), events))
    };
    let (wanted, body, events) = parser.parse2(input)?;
    let text = wanted.value();
    if let Some((_, ty)) = events.iter().find(|(name, _)| *name == text) {
        let ty = Ident::new(&ty.to_string(), Span::call_site());
        return Ok(quote!({ type __PiEvent = ::pi::events::#ty; #body }));
    }
    let advice = match options::closest(&text, events.iter().map(|(name, _)| name.as_str())) {
        Some(meant) => format!("did you mean \"{meant}\"?"),
        None => "the events are listed in `pi::events`".to_owned(),
    };
    Err(Error::new(
        wanted.span(),
        format!("unknown event \"{text}\": {advice}"),
    ))
}
