//! The options of `#[pi::tool(..)]`.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::meta::ParseNestedMeta;
use syn::{Error, Ident, LitBool, LitStr, Path, Result, Token};

use crate::options;

const OPTIONS: &[&str] = &[
    "name",
    "label",
    "snippet",
    "guideline",
    "sequential",
    "parallel",
    "inactive",
    "builtin",
    "overrides",
    "parent_only",
    "prepare",
    "exclusive_if",
    "reads",
    "writes",
    "runs",
    "read_only",
    "delegates",
    "in_environment",
    "wraps",
    "deferred",
    "model_only",
    "extensions_only",
    "hidden",
    "namespace",
    "destructive",
    "idempotent",
    "open_world",
    "loads_deferred",
];

#[derive(Default)]
pub struct Options {
    pub name: Option<LitStr>,
    /// Calls on the `Tool` builder.
    pub setters: Vec<TokenStream>,
    /// Each of `reads`, `writes` and `runs`, with the field that it names.
    pub effects: Vec<(Ident, Ident)>,
    read_only: Option<Path>,
    exposure: Option<Path>,
    pub is_wrapper: bool,
    /// The first option besides `wraps`.
    first_other: Option<Path>,
}

impl Options {
    pub fn parse(tokens: TokenStream) -> Result<Self> {
        let mut parsed = Self::default();
        let mut has_mode = false;
        options::parse(tokens, OPTIONS, |option, meta| {
            let method = &meta.path;
            if option != "wraps" {
                parsed.first_other.get_or_insert_with(|| method.clone());
            }
            match option {
                "name" => options::set(&mut parsed.name, meta)?,
                "wraps" => {
                    if !meta.input.peek(Token![=]) {
                        return Err(Error::new_spanned(
                            method,
                            "name the tool to wrap: `wraps = \"bash\"`",
                        ));
                    }
                    parsed.name = Some(meta.value()?.parse()?);
                    parsed.is_wrapper = true;
                    parsed.setters.push(quote!(.wraps()));
                }
                "deferred" => parsed.set_exposure(method, "Deferred")?,
                "model_only" => parsed.set_exposure(method, "ModelOnly")?,
                "extensions_only" => parsed.set_exposure(method, "ExtensionsOnly")?,
                "hidden" => parsed.set_exposure(method, "Hidden")?,
                "namespace" => parsed.setters.push(namespace_setter(meta)?),
                "destructive" | "idempotent" | "open_world" => {
                    let is_so = hint(option, meta)?;
                    parsed.setters.push(quote!(.#method(#is_so)));
                }
                "label" | "snippet" | "guideline" => {
                    let text: LitStr = meta.value()?.parse()?;
                    parsed.setters.push(quote!(.#method(#text)));
                }
                "prepare" | "exclusive_if" => {
                    let hook: Path = meta.value()?.parse()?;
                    parsed.setters.push(quote!(.#method(#hook)));
                }
                "reads" | "writes" | "runs" => {
                    let advice =
                        format!("name a field of the params, without quotes: `{option} = path`");
                    let field = meta.value().and_then(|value| value.parse());
                    let field = field.map_err(|error| Error::new(error.span(), advice))?;
                    parsed
                        .effects
                        .push((method.require_ident()?.clone(), field));
                }
                "read_only" => {
                    parsed.read_only = Some(method.clone());
                    parsed.setters.push(quote!(.read_only()));
                }
                "sequential" | "parallel" => {
                    if has_mode {
                        return Err(Error::new_spanned(
                            method,
                            "a tool is `sequential` or `parallel`: keep one",
                        ));
                    }
                    has_mode = true;
                    if option == "sequential" {
                        parsed.setters.push(quote!(.sequential()));
                    }
                }
                // Each of the other options is a method of the builder that takes no argument.
                _ => {
                    if option == "overrides" && meta.input.peek(Token![=]) {
                        options::set(&mut parsed.name, meta)?;
                    }
                    parsed.setters.push(quote!(.#method()));
                }
            }
            Ok(())
        })?;
        if parsed.is_wrapper
            && let Some(other) = &parsed.first_other
        {
            let message = "a wrapper keeps all options of the tool that it `wraps`: \
                           to change one, use `overrides`";
            return Err(Error::new_spanned(other, message));
        }
        let changing_effect = parsed.effects.iter().find(|(option, _)| option != "reads");
        if let Some(read_only) = &parsed.read_only
            && let Some((option, _)) = changing_effect
        {
            return Err(Error::new_spanned(
                read_only,
                format!("a tool that `{option}` is not `read_only`: keep one"),
            ));
        }
        Ok(parsed)
    }

    fn set_exposure(&mut self, option: &Path, variant: &str) -> Result<()> {
        if let Some(first) = &self.exposure {
            let first = first.to_token_stream();
            let message = format!("a tool has one exposure, and this one is `{first}`: keep one");
            return Err(Error::new_spanned(option, message));
        }
        self.exposure = Some(option.clone());
        let variant = format_ident!("{variant}");
        self.setters
            .push(quote!(.with_exposure(::pi::Exposure::#variant)));
        Ok(())
    }
}

fn namespace_setter(meta: &ParseNestedMeta) -> Result<TokenStream> {
    let value = meta.value()?;
    if value.peek(LitStr) {
        let name: LitStr = value.parse()?;
        return Ok(quote!(.with_namespace(#name)));
    }
    let advice = "write a name in quotes, or the path of a `const` of the type `pi::Namespace`";
    let constant: Path = value
        .parse()
        .map_err(|error| Error::new(error.span(), advice))?;
    Ok(quote!(.with_namespace(::core::convert::identity::<::pi::Namespace>(#constant))))
}

/// The value of an annotation, which is `true` if it stands alone.
fn hint(option: &str, meta: &ParseNestedMeta) -> Result<bool> {
    if !meta.input.peek(Token![=]) {
        return Ok(true);
    }
    let advice = format!("write `{option}` alone, or `{option} = false`");
    let value: LitBool = meta
        .value()?
        .parse()
        .map_err(|error| Error::new(error.span(), advice))?;
    Ok(value.value)
}
