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
        let ordered = [
            (
                &self.min,
                &self.max,
                true,
                "`max` is below `min`, so no value fits",
            ),
            (
                &self.min_len,
                &self.max_len,
                true,
                "`max_len` is below `min_len`, so no value fits",
            ),
            (
                &self.min,
                &self.default,
                true,
                "this default is below `min`: choose one within the bounds",
            ),
            (
                &self.default,
                &self.max,
                false,
                "this default is above `max`: choose one within the bounds",
            ),
        ];
        for (low, high, blame_high, message) in ordered {
            if number(low)
                .zip(number(high))
                .is_some_and(|(low, high)| low > high)
            {
                return Err(Error::new_spanned(
                    if blame_high { high } else { low },
                    message,
                ));
            }
        }
        match self
            .pattern
            .as_ref()
            .map(|pattern| (pattern, regex_lite::Regex::new(&pattern.value())))
        {
            Some((pattern, Err(why))) => Err(Error::new(
                pattern.span(),
                format!("this pattern is not valid: {why}"),
            )),
            _ => Ok(()),
        }
    }
}

/// The value of an option, if it is a literal number.
fn number(option: &Option<Expr>) -> Option<f64> {
    option
        .to_token_stream()
        .to_string()
        .replace([' ', '_'], "")
        .parse()
        .ok()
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
    let mut beside = TokenStream::new();
    // schemars ignores a bound that does not fit the type. This makes it an error.
    let mut require = |check: &str| {
        let check = Ident::new(check, ty.span());
        beside.extend(quote_spanned!(ty.span()=> const _: fn() = ::pi::__private::#check::<#ty>;));
    };

    if min.is_some() || max.is_some() {
        require("is_number");
        let (min, max) = (min.iter(), max.iter());
        field
            .attrs
            .push(parse_quote!(#[schemars(range(#(min = #min,)* #(max = #max)*))]));
    }
    if min_len.is_some() || max_len.is_some() {
        require("has_length");
        let (min, max) = (min_len.iter(), max_len.iter());
        field
            .attrs
            .push(parse_quote!(#[schemars(length(#(min = #min,)* #(max = #max)*))]));
    }
    if let Some(pattern) = pattern {
        require("is_text");
        field
            .attrs
            .push(parse_quote!(#[schemars(regex(pattern = #pattern))]));
    }
    if let Some(default) = default {
        let function = format_ident!("__pi_default_{owner}_{index}");
        let (path, value) = (function.to_string(), default_value(&ty, &default));
        field.attrs.push(parse_quote!(#[serde(default = #path)]));
        beside.extend(quote!(#[allow(non_snake_case)] fn #function() -> #ty { #value }));
    }
    Ok(beside)
}
