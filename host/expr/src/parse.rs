//! Parses and checks types in one pass, by precedence climbing.

use std::cmp::Ordering::{Equal, Greater, Less};

use flatsat_kernel::Type;

use crate::lex::{Token, tokens};
use crate::tree::{Float, Int, Test, Truth};
use crate::{Error, MAX_LENGTH, MAX_NESTING, MAX_OPERATORS, Text};

type Find<'f, F> = &'f mut dyn FnMut(&str) -> Result<(F, Type), String>;

/// The binary operators, from the loosest to the tightest.
const LEVELS: [&[&str]; 7] =
    [&["||"], &["&&"], &["==", "!=", "<", "<=", ">", ">="], &["|"], &["&"], &["+", "-"], &["*", "/", "%"]];

enum Typed<'a, F> {
    Truth(Truth<F>),
    Int(Int<F>),
    Float(Float<F>),
    Text(&'a str),
    TextField(F),
}

struct Parser<'a, 'f, F> {
    tokens: Vec<(usize, Token<'a>)>,
    next: usize,
    operators: usize,
    find: Find<'f, F>,
    texts: Vec<Text<F>>,
}

fn refuse<T>(column: usize, cause: impl Into<String>) -> Result<T, Error> {
    Err(Error { column, cause: cause.into() })
}

pub fn condition<F: Copy>(text: &str, find: Find<F>) -> Result<(Truth<F>, Vec<Text<F>>), Error> {
    if text.len() > MAX_LENGTH {
        return refuse(1, format!("a condition has at most {MAX_LENGTH} bytes"));
    }
    let mut parser = Parser { tokens: tokens(text)?, next: 0, operators: 0, find, texts: Vec::new() };
    match (parser.binary(0, 0)?, parser.take()) {
        (Typed::Truth(truth), (_, Token::End)) => Ok((truth, parser.texts)),
        (other, (_, Token::End)) => refuse(1, format!("this is {}, not true or false", other.kind())),
        (_, (column, _)) => refuse(column, "an operator is missing, or a bracket too many"),
    }
}

impl<'a, F: Copy> Parser<'a, '_, F> {
    fn peek(&self) -> (usize, Token<'a>) {
        self.tokens[self.next.min(self.tokens.len() - 1)]
    }

    fn take(&mut self) -> (usize, Token<'a>) {
        let token = self.peek();
        self.next += 1;
        token
    }

    fn binary(&mut self, loosest: usize, depth: usize) -> Result<Typed<'a, F>, Error> {
        let mut left = self.operand(depth)?;
        while let (column, Token::Symbol(symbol)) = self.peek()
            && let Some(level) = (loosest..LEVELS.len()).find(|&level| LEVELS[level].contains(&symbol))
        {
            self.next += 1;
            self.operators += 1;
            if self.operators > MAX_OPERATORS {
                return refuse(column, format!("a condition has at most {MAX_OPERATORS} operators"));
            }
            let right = self.binary(level + 1, depth)?;
            if let (&Typed::TextField(field), &Typed::Text(text))
            | (&Typed::Text(text), &Typed::TextField(field)) = (&left, &right)
            {
                self.texts.push(Text { column, field, text: text.into() });
            }
            let kinds = (left.kind(), right.kind());
            left = match combine(symbol, left, right) {
                Some(combined) => combined,
                None if kinds == (Type::Text, Type::Text) => {
                    return refuse(column, "text is compared with == or !=, a field against quoted text");
                }
                None => return refuse(column, format!("{symbol} cannot take {} and {}", kinds.0, kinds.1)),
            };
        }
        Ok(left)
    }

    fn operand(&mut self, depth: usize) -> Result<Typed<'a, F>, Error> {
        let (column, token) = self.take();
        if depth > MAX_NESTING {
            return refuse(column, format!("this is nested more than {MAX_NESTING} deep"));
        }
        Ok(match token {
            Token::Int(value) => Typed::Int(Int::Constant(value)),
            Token::Float(value) => Typed::Float(Float::Constant(value)),
            Token::Text(text) => Typed::Text(text),
            Token::Name(name @ ("true" | "false")) => Typed::Truth(Truth::Constant(name == "true")),
            Token::Name(name @ "abs") | Token::Symbol(name @ ("!" | "-")) => {
                match (name, self.operand(depth + 1)?) {
                    ("!", Typed::Truth(inner)) => Typed::Truth(Truth::Not(inner.into())),
                    ("-", Typed::Int(inner)) => Typed::Int(Int::Unary(i64::saturating_neg, inner.into())),
                    ("-", Typed::Float(inner)) => Typed::Float(Float::Unary(|x| -x, inner.into())),
                    ("abs", Typed::Int(inner)) => Typed::Int(Int::Unary(i64::saturating_abs, inner.into())),
                    ("abs", Typed::Float(inner)) => Typed::Float(Float::Unary(f64::abs, inner.into())),
                    (_, other) => return refuse(column, format!("{name} cannot take {}", other.kind())),
                }
            }
            Token::Name(path) => match (self.find)(path).or_else(|cause| refuse(column, cause))? {
                (field, Type::Bool) => Typed::Truth(Truth::Field(field)),
                (field, Type::Int) => Typed::Int(Int::Field(field)),
                (field, Type::Float) => Typed::Float(Float::Field(field)),
                (field, Type::Text) => Typed::TextField(field),
                (_, other) => {
                    return refuse(column, format!("{path} holds {other}, which cannot be compared"));
                }
            },
            Token::Symbol("(") => match (self.binary(0, depth + 1)?, self.take()) {
                (inner, (_, Token::Symbol(")"))) => inner,
                (_, (at, _)) => return refuse(at, format!("the bracket in column {column} is not closed")),
            },
            Token::Symbol(_) | Token::End => return refuse(column, "a field or a value is missing"),
        })
    }
}

impl<F> Typed<'_, F> {
    fn kind(&self) -> Type {
        match self {
            Self::Truth(_) => Type::Bool,
            Self::Int(_) => Type::Int,
            Self::Float(_) => Type::Float,
            Self::Text(_) | Self::TextField(_) => Type::Text,
        }
    }

    fn into_float(self) -> Option<Float<F>> {
        match self {
            Self::Int(int) => Some(Float::Of(int)),
            Self::Float(float) => Some(float),
            _ => None,
        }
    }
}

fn comparison(symbol: &str) -> Option<Test> {
    Some(match symbol {
        "==" => |order| order == Some(Equal),
        "!=" => |order| order != Some(Equal),
        "<" => |order| order == Some(Less),
        ">" => |order| order == Some(Greater),
        "<=" => |order| matches!(order, Some(Less | Equal)),
        ">=" => |order| matches!(order, Some(Greater | Equal)),
        _ => return None,
    })
}

fn on_ints(symbol: &str) -> Option<fn(i64, i64) -> i64> {
    Some(match symbol {
        "+" => i64::saturating_add,
        "-" => i64::saturating_sub,
        "*" => i64::saturating_mul,
        "%" => |a, b| if b == 0 { a } else { a.wrapping_rem(b) },
        "&" => |a, b| a & b,
        "|" => |a, b| a | b,
        _ => return None,
    })
}

fn on_floats(symbol: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match symbol {
        "+" => |a, b| a + b,
        "-" => |a, b| a - b,
        "*" => |a, b| a * b,
        "/" => |a, b| a / b,
        "%" => |a, b| a % b,
        _ => return None,
    })
}

/// `None` if the types do not suit the operator.
fn combine<'a, F>(symbol: &str, left: Typed<'a, F>, right: Typed<'a, F>) -> Option<Typed<'a, F>> {
    let (test, is_equality) = (comparison(symbol), matches!(symbol, "==" | "!="));
    Some(match (left, right) {
        (Typed::Truth(a), Typed::Truth(b)) => Typed::Truth(match symbol {
            "&&" => Truth::And([a, b].into()),
            "||" => Truth::Or([a, b].into()),
            _ => Truth::Truths(test.filter(|_| is_equality)?, [a, b].into()),
        }),
        (Typed::TextField(field), Typed::Text(text)) | (Typed::Text(text), Typed::TextField(field)) => {
            Typed::Truth(Truth::Text(test.filter(|_| is_equality)?, field, text.into()))
        }
        (Typed::Int(a), Typed::Int(b)) if symbol != "/" => match test {
            Some(test) => Typed::Truth(Truth::Ints(test, [a, b].into())),
            None => Typed::Int(Int::Binary(on_ints(symbol)?, [a, b].into())),
        },
        (a, b) => {
            let sides = Box::new([a.into_float()?, b.into_float()?]);
            match test {
                Some(test) => Typed::Truth(Truth::Floats(test, sides)),
                None => Typed::Float(Float::Binary(on_floats(symbol)?, sides)),
            }
        }
    })
}
