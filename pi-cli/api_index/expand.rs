//! Expands calls of `macro_rules!` macros, because some public items are made by them. The compiler
//! checks the macros, so this is lenient, and knows nothing of hygiene.

use std::collections::HashMap;

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::ToTokens;
use syn::ext::IdentExt;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, Ident, Result, Token};

/// A piece of a rule's matcher or of its template.
enum Piece {
    Token(TokenTree),
    Group(Delimiter, Vec<Piece>),
    /// `$name:kind` in a matcher, or `$name` in a template.
    Variable {
        name: Ident,
        kind: String,
    },
    /// `$(body) separator *`, or the same with `+` or `?`.
    Repetition {
        body: Vec<Piece>,
        separator: Vec<Piece>,
    },
}

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Matcher,
    Template,
}

/// What a variable has matched.
#[derive(Clone)]
enum Capture {
    One(TokenStream),
    /// One for each round of a repetition.
    Many(Vec<Capture>),
}

type Captures = HashMap<Ident, Capture>;

/// Returns what the first rule that matches `arguments` makes of them.
pub fn expand(rules: &TokenStream, arguments: &TokenStream) -> Result<TokenStream> {
    for (matcher, template) in split_rules(rules) {
        let matcher = parse_pieces(matcher, Side::Matcher)?;
        if let Ok(captures) = match_all(&matcher, arguments.clone()) {
            let template = parse_pieces(template, Side::Template)?;
            return Ok(fill(&template, &captures));
        }
    }
    Err(Error::new(Span::call_site(), "no rule matches"))
}

/// Returns each rule's matcher and template.
pub fn split_rules(rules: &TokenStream) -> Vec<(TokenStream, TokenStream)> {
    let mut pairs = Vec::new();
    let mut matcher = None;
    for token in rules.clone() {
        let TokenTree::Group(group) = token else {
            continue;
        };
        match matcher.take() {
            Some(matcher) => pairs.push((matcher, group.stream())),
            None => matcher = Some(group.stream()),
        }
    }
    pairs
}

fn parse_pieces(tokens: TokenStream, side: Side) -> Result<Vec<Piece>> {
    let parser = |input: ParseStream| {
        let mut pieces = Vec::new();
        while !input.is_empty() {
            pieces.push(parse_piece(input, side)?);
        }
        Ok(pieces)
    };
    parser.parse2(tokens)
}

fn parse_piece(input: ParseStream, side: Side) -> Result<Piece> {
    match input.parse()? {
        TokenTree::Group(group) => {
            let pieces = parse_pieces(group.stream(), side)?;
            Ok(Piece::Group(group.delimiter(), pieces))
        }
        TokenTree::Punct(mark) if mark.as_char() == '$' => parse_after_dollar(input, side),
        token => Ok(Piece::Token(token)),
    }
}

fn parse_after_dollar(input: ParseStream, side: Side) -> Result<Piece> {
    if input.peek(Ident::peek_any) {
        let name = Ident::parse_any(input)?;
        let mut kind = String::new();
        if side == Side::Matcher {
            input.parse::<Token![:]>()?;
            kind = Ident::parse_any(input)?.to_string();
        }
        return Ok(Piece::Variable { name, kind });
    }
    let body = parse_pieces(input.parse::<Group>()?.stream(), side)?;
    let mut separator = Vec::new();
    loop {
        let token: TokenTree = input.parse()?;
        if matches!(token.to_string().as_str(), "*" | "+" | "?") {
            return Ok(Piece::Repetition { body, separator });
        }
        separator.push(Piece::Token(token));
    }
}

/// Matches `tokens` to their end.
fn match_all(pieces: &[Piece], tokens: TokenStream) -> Result<Captures> {
    let parser = |input: ParseStream| match_start(pieces, input);
    parser.parse2(tokens)
}

fn match_start(pieces: &[Piece], input: ParseStream) -> Result<Captures> {
    let mut captures = Captures::new();
    for piece in pieces {
        match piece {
            Piece::Token(expected) => {
                if input.parse::<TokenTree>()?.to_string() != expected.to_string() {
                    return Err(input.error("another token was expected"));
                }
            }
            Piece::Group(delimiter, inner) => {
                let group: Group = input.parse()?;
                if group.delimiter() != *delimiter {
                    return Err(input.error("other brackets were expected"));
                }
                captures.extend(match_all(inner, group.stream())?);
            }
            Piece::Variable { name, kind } => {
                captures.insert(name.clone(), Capture::One(match_fragment(kind, input)?));
            }
            Piece::Repetition { body, separator } => {
                let rounds = match_rounds(body, separator, input);
                for name in variables(body) {
                    let values = rounds.iter().map(|round| round[name].clone());
                    captures.insert(name.clone(), Capture::Many(values.collect()));
                }
            }
        }
    }
    Ok(captures)
}

/// Matches `body` as often as it fits.
fn match_rounds(body: &[Piece], separator: &[Piece], input: ParseStream) -> Vec<Captures> {
    let mut rounds = Vec::new();
    loop {
        let ahead = input.fork();
        if !rounds.is_empty() && match_start(separator, &ahead).is_err() {
            return rounds;
        }
        match match_start(body, &ahead) {
            Ok(round) if ahead.cursor() != input.cursor() => rounds.push(round),
            _ => return rounds,
        }
        input.advance_to(&ahead);
    }
}

fn match_fragment(kind: &str, input: ParseStream) -> Result<TokenStream> {
    fn take<T: Parse + ToTokens>(input: ParseStream) -> Result<TokenStream> {
        Ok(input.parse::<T>()?.into_token_stream())
    }
    match kind {
        "block" => take::<syn::Block>(input),
        "expr" => take::<syn::Expr>(input),
        "ident" => take::<Ident>(input),
        "item" => take::<syn::Item>(input),
        "lifetime" => take::<syn::Lifetime>(input),
        "literal" => take::<syn::Lit>(input),
        "meta" => take::<syn::Meta>(input),
        "pat" => Ok(syn::Pat::parse_multi(input)?.into_token_stream()),
        "path" => take::<syn::Path>(input),
        "tt" => take::<TokenTree>(input),
        "ty" => take::<syn::Type>(input),
        "vis" => take::<syn::Visibility>(input),
        _ => Err(input.error("this kind of fragment is not supported")),
    }
}

/// The variables in `pieces`, at any depth.
fn variables(pieces: &[Piece]) -> Vec<&Ident> {
    let mut names = Vec::new();
    for piece in pieces {
        match piece {
            Piece::Token(_) => {}
            Piece::Variable { name, .. } => names.push(name),
            Piece::Group(_, body) | Piece::Repetition { body, .. } => names.extend(variables(body)),
        }
    }
    names
}

fn fill(template: &[Piece], captures: &Captures) -> TokenStream {
    let mut output = TokenStream::new();
    for piece in template {
        match piece {
            Piece::Token(token) => token.to_tokens(&mut output),
            Piece::Group(delimiter, inner) => {
                Group::new(*delimiter, fill(inner, captures)).to_tokens(&mut output);
            }
            Piece::Variable { name, .. } => match captures.get(name) {
                Some(Capture::One(tokens)) => tokens.to_tokens(&mut output),
                _ if name == "crate" => name.to_tokens(&mut output),
                // It belongs to a macro that this one defines.
                _ => output.extend(quote::quote!($ #name)),
            },
            Piece::Repetition { body, separator } => {
                for (index, round) in split_rounds(body, captures).iter().enumerate() {
                    if index > 0 {
                        output.extend(fill(separator, round));
                    }
                    output.extend(fill(body, round));
                }
            }
        }
    }
    output
}

/// Returns the captures for each round of a repetition in a template.
fn split_rounds(body: &[Piece], captures: &Captures) -> Vec<Captures> {
    let mut rounds = Vec::new();
    let mut shared = Captures::new();
    for name in variables(body) {
        match captures.get(name) {
            Some(Capture::Many(values)) => {
                rounds.resize_with(values.len(), Captures::new);
                for (round, value) in rounds.iter_mut().zip(values) {
                    round.insert(name.clone(), value.clone());
                }
            }
            Some(value) => {
                shared.insert(name.clone(), value.clone());
            }
            None => {}
        }
    }
    for round in &mut rounds {
        round.extend(shared.clone());
    }
    rounds
}
