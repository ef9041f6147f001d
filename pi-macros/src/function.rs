//! Reads the signature of an annotated function.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::{Parse, ParseStream};
use syn::spanned::Spanned;
use syn::{Attribute, Error, FnArg, LitStr, Result, ReturnType, Signature, Type, Visibility};

use crate::registration::{local, local_at};

/// A function whose body stays raw tokens, so that a half-typed body does not cost the editor its
/// completions.
pub struct Function {
    pub attrs: Vec<Attribute>,
    pub visibility: Visibility,
    pub signature: Signature,
    pub body: TokenTree,
}

impl Parse for Function {
    fn parse(input: ParseStream) -> Result<Self> {
        let attrs = input.call(Attribute::parse_outer)?;
        let visibility = input.parse()?;
        let start = input.span();
        if !(input.peek(syn::Token![fn]) || input.peek2(syn::Token![fn])) {
            return Err(Error::new(start, "this attribute goes on a function"));
        }
        Ok(Self {
            attrs,
            visibility,
            signature: input.parse()?,
            body: input.parse()?,
        })
    }
}

/// Emits the function as it was written, and beside it the registration or the error.
pub fn register(
    options: TokenStream,
    item: TokenStream,
    expand: fn(TokenStream, &Function) -> Result<TokenStream>,
) -> TokenStream {
    let try_expand = || {
        let function: Function = syn::parse2(item.clone())?;
        function.check()?;
        let mut registration = expand(options, &function)?;
        registration.extend(function.settings_uses());
        Result::Ok(registration)
    };
    let registration = try_expand().unwrap_or_else(Error::into_compile_error);
    quote!(#item #registration)
}

impl Function {
    fn check(&self) -> Result<()> {
        if let Some(receiver) = self.signature.receiver() {
            let message = "a method cannot be registered: make it a free function, \
                           and take its data as `State<T>`";
            return Err(Error::new_spanned(receiver, message));
        }
        let message = "a generic function cannot be registered: name the type";
        if let Some(parameter) = self.signature.generics.type_params().next() {
            return Err(Error::new_spanned(parameter, message));
        }
        for ty in self.argument_types() {
            if matches!(ty, Type::ImplTrait(_)) {
                return Err(Error::new_spanned(ty, message));
            }
        }
        Ok(())
    }

    /// Registers each argument that could be a `Settings<T>`. Its type decides whether it is.
    fn settings_uses(&self) -> TokenStream {
        let mut uses = TokenStream::new();
        // Outside the function, its lifetimes have no meaning.
        if !self.signature.generics.params.is_empty() {
            return uses;
        }
        for ty in self.argument_types() {
            if let Type::Path(path) = ty
                && path
                    .path
                    .segments
                    .last()
                    .is_some_and(|last| !last.arguments.is_none())
            {
                uses.extend(quote! {
                const _: () = {
                    #[allow(unused_imports)]
                    use ::pi::__private::NoSettings as _;
                    #[::pi::__private::linkme::distributed_slice(::pi::__private::SETTINGS_USES)]
                    #[linkme(crate = ::pi::__private::linkme)]
                    static __PI_USE: ::pi::__private::SettingsUse = ::pi::__private::SettingsUse {
                        module: ::core::module_path!(),
                        describe: <::pi::__private::Argument<#ty>>::SETTINGS,
                    };
                };
            });
            }
        }
        uses
    }

    /// The function's own name as a literal, for when no `name` option is given.
    pub fn default_name(&self) -> LitStr {
        LitStr::new(
            &self.signature.ident.unraw().to_string(),
            self.signature.ident.span(),
        )
    }

    pub fn first_argument_type(&self) -> Option<&Type> {
        self.argument_types().next()
    }

    pub fn argument_types(&self) -> impl Iterator<Item = &Type> {
        self.signature
            .inputs
            .iter()
            .filter_map(|argument| match argument {
                FnArg::Typed(typed) => Some(&*typed.ty),
                FnArg::Receiver(_) => None,
            })
    }

    /// Calls the function with `payloads` and then its extractors, which come from the local
    /// reference `site`.
    pub fn call(&self, payloads: Vec<TokenStream>) -> Call {
        let mut arguments = payloads;
        arguments.truncate(self.argument_types().count());
        let mut lookups = TokenStream::new();
        let mut waits = TokenStream::new();
        for (index, ty) in self.argument_types().enumerate().skip(arguments.len()) {
            let extraction = local(&format!("extraction_{index}"));
            let site = local("site");
            // This has the type's span, so that a wrong argument is reported where it stands.
            let site_at_type = local_at("site", ty.span());
            let lookup =
                quote_spanned!(ty.span()=> ::pi::__private::extractor::<#ty, _>(#site_at_type));
            lookups.extend(quote!(let #extraction = #lookup;));
            let preparing = local("preparing");
            waits.extend(quote! {
                if let ::core::option::Option::Some(#preparing) = (#extraction.prepare)(#site) {
                    #preparing.await?;
                }
            });
            arguments.push(quote!((#extraction.extract)(#site)?));
        }

        let name = &self.signature.ident;
        let mut expression = quote!(#name(#(#arguments),*));
        if self.signature.asyncness.is_some() {
            expression = quote!(#expression.await);
        }
        Call {
            lookups,
            waits,
            expression,
        }
    }

    /// The return type, unless it cannot be named.
    pub fn return_type(&self) -> Option<&Type> {
        match &self.signature.output {
            ReturnType::Type(_, ty) if !is_opaque(ty.to_token_stream()) => Some(ty),
            _ => None,
        }
    }

    /// A local for the return value. It has the span of the user's type, because the compiler
    /// reports a hygienic one at the attribute. No code of the user's is in its scope.
    pub fn returned(&self) -> syn::Ident {
        syn::Ident::new("__pi_returned", self.return_span())
    }

    /// Where to report a wrong return value.
    pub fn return_span(&self) -> proc_macro2::Span {
        match &self.signature.output {
            ReturnType::Type(_, ty) => ty.span(),
            ReturnType::Default => self.signature.ident.span(),
        }
    }
}

/// The code that calls a function, in the order in which it has to stand.
pub struct Call {
    /// Statements that check each extractor's type.
    pub lookups: TokenStream,
    /// Statements that await what the extractors need.
    pub waits: TokenStream,
    pub expression: TokenStream,
}

/// Whether a type has an `impl Trait` or a `!` in it.
fn is_opaque(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == "impl",
        TokenTree::Punct(punct) => punct.as_char() == '!',
        TokenTree::Group(group) => is_opaque(group.stream()),
        TokenTree::Literal(_) => false,
    })
}
