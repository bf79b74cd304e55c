//! Splits a condition into tokens.

use crate::Error;

/// Longer ones first.
const SYMBOLS: [&str; 18] =
    ["||", "&&", "==", "!=", "<=", ">=", "<", ">", "|", "&", "+", "-", "*", "/", "%", "!", "(", ")"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    Int(i64),
    Float(f64),
    Text(&'a str),
    Name(&'a str),
    Symbol(&'static str),
    End,
}

/// Each token with its column. The last is [`Token::End`].
pub fn tokens(text: &str) -> Result<Vec<(usize, Token<'_>)>, Error> {
    let (mut all, mut rest, mut column) = (Vec::new(), text, 1);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if !first.is_whitespace() {
            let token;
            (token, length) = next(first, rest).map_err(|cause| Error { column, cause })?;
            all.push((column, token));
        }
        column += rest[..length].chars().count();
        rest = &rest[length..];
    }
    all.push((column, Token::End));
    Ok(all)
}

/// The token that `rest` begins with, and its length.
fn next(first: char, rest: &str) -> Result<(Token<'_>, usize), String> {
    if matches!(first, '"' | '\'' | '`') {
        let (inside, _) = rest[1..].split_once(first).ok_or(format!("this {first} is never closed"))?;
        return Ok((if first == '`' { Token::Name(inside) } else { Token::Text(inside) }, inside.len() + 2));
    }
    if first.is_ascii_digit() {
        let is_decimal = !rest.starts_with("0x");
        let word = word(rest, |before, c| is_decimal && matches!((before, c), ('e' | 'E', '+' | '-')));
        return Ok((number(word).ok_or(format!("{word} is not a number of 64 bits"))?, word.len()));
    }
    if first.is_alphabetic() || first == '_' {
        let word = word(rest, |_, c| c == '-');
        return Ok((Token::Name(word), word.len()));
    }
    match SYMBOLS.into_iter().find(|symbol| rest.starts_with(symbol)) {
        Some(symbol) => Ok((Token::Symbol(symbol), symbol.len())),
        None if first == '=' => Err("write == to compare".into()),
        None => Err(format!("{first:?} has no meaning here")),
    }
}

/// The letters, digits, dots and underscores at the start, with whatever `also` allows after a character.
fn word(rest: &str, also: impl Fn(char, char) -> bool) -> &str {
    let mut before = ' ';
    let ends = |c: char| {
        let is_allowed = also(std::mem::replace(&mut before, c), c);
        !(is_allowed || c.is_alphanumeric() || c == '_' || c == '.')
    };
    &rest[..rest.find(ends).unwrap_or(rest.len())]
}

fn number(word: &str) -> Option<Token<'static>> {
    match word.strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok().map(Token::Int),
        None if word.contains(['.', 'e', 'E']) => word.parse().ok().map(Token::Float),
        None => word.parse().ok().map(Token::Int),
    }
}
