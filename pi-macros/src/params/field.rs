//! `#[param(..)]` on a field, turned into serde and schemars attributes.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Error, Expr, ExprLit, Field, Ident, Lit, LitStr, Result, Type, parse_quote};

use crate::options;

#[derive(Default)]
struct Options {
    default: Option<Expr>,
    min: Option<Expr>,
    max: Option<Expr>,
    min_len: Option<Expr>,
    max_len: Option<Expr>,
    pattern: Option<LitStr>,
}

impl Options {
    /// Takes the `#[param]` attributes off the field.
    fn take(field: &mut Field) -> Result<Self> {
        let attrs: Vec<_> = field
            .attrs
            .extract_if(.., |attr| attr.path().is_ident("param"))
            .collect();
        let mut parsed = Self::default();
        for attr in attrs {
            let known = ["default", "min", "max", "min_len", "max_len", "pattern"];
            options::parse(
                attr.meta.require_list()?.tokens.clone(),
                &known,
                |option, meta| match option {
                    "default" => options::set(&mut parsed.default, meta),
                    "min" => options::set(&mut parsed.min, meta),
                    "max" => options::set(&mut parsed.max, meta),
                    "min_len" => options::set(&mut parsed.min_len, meta),
                    "max_len" => options::set(&mut parsed.max_len, meta),
                    _ => options::set(&mut parsed.pattern, meta),
                },
            )?;
        }
        Ok(parsed)
    }

    fn check(&self) -> Result<()> {
        if exceeds(&self.min, &self.max) {
            let message = "`max` is below `min`, so no value fits";
            return Err(Error::new_spanned(&self.max, message));
        }
        if exceeds(&self.min_len, &self.max_len) {
            let message = "`max_len` is below `min_len`, so no value fits";
            return Err(Error::new_spanned(&self.max_len, message));
        }
        if exceeds(&self.min, &self.default) {
            let message = "this default is below `min`: choose one within the bounds";
            return Err(Error::new_spanned(&self.default, message));
        }
        if exceeds(&self.default, &self.max) {
            let message = "this default is above `max`: choose one within the bounds";
            return Err(Error::new_spanned(&self.default, message));
        }
        if let Some(pattern) = &self.pattern
            && let Err(why) = regex_lite::Regex::new(&pattern.value())
        {
            let message = format!("this pattern is not valid: {why}");
            return Err(Error::new(pattern.span(), message));
        }
        Ok(())
    }
}

/// Whether both options are literal numbers, and the first is the greater.
fn exceeds(first: &Option<Expr>, second: &Option<Expr>) -> bool {
    match (number(first), number(second)) {
        (Some(first), Some(second)) => first > second,
        _ => false,
    }
}

/// The value of an option, if it is a literal number.
fn number(option: &Option<Expr>) -> Option<f64> {
    let source = option.to_token_stream().to_string();
    source.replace([' ', '_'], "").parse().ok()
}

/// The arguments `min = …, max = …` of a schemars attribute, without those that are not given.
fn bounds(min: Option<Expr>, max: Option<Expr>) -> TokenStream {
    let min = min.map(|min| quote!(min = #min,));
    let max = max.map(|max| quote!(max = #max));
    quote!(#min #max)
}

/// `value` as an expression of type `ty`. A string literal also serves for a `String` or a path.
pub fn default_value(ty: &Type, value: &Expr) -> TokenStream {
    match value {
        Expr::Lit(ExprLit {
            lit: Lit::Str(text),
            ..
        }) => {
            quote_spanned!(text.span()=> ::pi::__private::text_default::<#ty, _>(#text))
        }
        other => other.to_token_stream(),
    }
}

/// Rewrites the field's attributes, and returns the items that have to stand beside the type.
pub fn rewrite(owner: &Ident, index: usize, field: &mut Field) -> Result<TokenStream> {
    let options = Options::take(field)?;
    options.check()?;
    let Options {
        default,
        min,
        max,
        min_len,
        max_len,
        pattern,
    } = options;
    let ty = field.ty.clone();
    let mut extra_items = TokenStream::new();
    // schemars ignores a bound that does not fit the type. This makes it an error.
    let mut require = |check: &str| {
        let check = Ident::new(check, ty.span());
        extra_items
            .extend(quote_spanned!(ty.span()=> const _: fn() = ::pi::__private::#check::<#ty>;));
    };

    if min.is_some() || max.is_some() {
        require("is_number");
        let bounds = bounds(min, max);
        field.attrs.push(parse_quote!(#[schemars(range(#bounds))]));
    }
    if min_len.is_some() || max_len.is_some() {
        require("has_length");
        let bounds = bounds(min_len, max_len);
        field.attrs.push(parse_quote!(#[schemars(length(#bounds))]));
    }
    if let Some(pattern) = pattern {
        require("is_text");
        field
            .attrs
            .push(parse_quote!(#[schemars(regex(pattern = #pattern))]));
    }
    if let Some(default) = default {
        let function = format_ident!("__pi_default_{owner}_{index}");
        let path = function.to_string();
        let value = default_value(&ty, &default);
        field.attrs.push(parse_quote!(#[serde(default = #path)]));
        extra_items.extend(quote!(#[allow(non_snake_case)] fn #function() -> #ty { #value }));
    }
    Ok(extra_items)
}
