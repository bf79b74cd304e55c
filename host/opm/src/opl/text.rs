//! Cuts pasted text into sentences of tokens.

use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

use super::forms::{self, Keywords};
use super::{MOST_FAULTS, Note};

/// Bold and code markers, and characters without width.
const MARKUP: [char; 5] = ['*', '`', '\u{feff}', '\u{200b}', '\u{ad}'];
const BULLETS: [&str; 12] = ["-", "+", ">", "•", "◦", "▪", "‣", "·", "–", "—", "●", "\u{f0b7}"];
pub const QUOTES: [char; 4] = ['"', '“', '”', '„'];

#[derive(Clone, Debug)]
pub struct Token<'t> {
    pub text: Cow<'t, str>,
    pub line: u32,
    pub keyword: Option<u8>,
    pub is_quoted: bool,
}

impl Token<'_> {
    pub fn is(&self, keyword: &str) -> bool {
        self.keyword.is_some() && self.text == keyword
    }

    pub fn is_lower(&self) -> bool {
        !self.is_quoted && self.text.starts_with(char::is_lowercase)
    }

    pub fn bit(&self) -> Keywords {
        self.keyword.map_or(0, |keyword| 1 << keyword)
    }
}

pub type Words<'w> = &'w [Token<'w>];

pub fn join(words: Words) -> String {
    let mut text = String::with_capacity(words.iter().map(|word| word.text.len() + 1).sum());
    for word in words {
        if !text.is_empty() && !word.is(",") {
            text.push(' ');
        }
        text += &word.text;
    }
    text
}

/// The start of the words, for a message.
pub fn excerpt(words: Words) -> String {
    let text = join(&words[..words.len().min(100)]).replace(char::is_control, " ");
    match text.char_indices().nth(120) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

#[derive(Default)]
pub struct Sentences<'t> {
    tokens: Vec<Token<'t>>,
    ranges: Vec<Range<usize>>,
    /// The number of the last item of a numbered list.
    item: Option<u32>,
}

impl<'t> Sentences<'t> {
    pub fn of(text: &'t str, warnings: &mut Vec<Note>, faults: &mut Vec<Note>) -> Self {
        let mut all = Self::default();
        // A text in which no sentence has its period has one sentence a line.
        let is_period = |(at, _): (usize, &str)| !text[at + 1..].starts_with(char::is_alphanumeric);
        let is_by_lines = !text.match_indices('.').any(is_period);
        for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
            let line = line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            if line.starts_with('#') || line.starts_with("//") || line.starts_with("```") {
                continue;
            }
            let is_rule = line.chars().all(|c| "-=_* ".contains(c));
            let item = all.without_marker(line);
            if is_rule || item.is_some() {
                all.end_paragraph(warnings);
            }
            if is_rule {
                continue;
            }
            let starts_sentence = all.pending().is_empty();
            if let Err(cause) = all.add_line(item.unwrap_or(line), number) {
                faults.push((number, cause.into()));
                all.tokens.truncate(all.start());
                if faults.len() > MOST_FAULTS {
                    break;
                }
            } else if is_by_lines
                || starts_sentence && looks_like_heading(line) && !forms::has_verb(all.pending())
            {
                all.end_paragraph(warnings);
            }
        }
        all.end_paragraph(warnings);
        all.join_at_stray_periods(warnings);
        all
    }

    pub fn iter(&self) -> impl Iterator<Item = Words<'_>> {
        self.ranges.iter().map(|range| &self.tokens[range.clone()])
    }

    fn start(&self) -> usize {
        self.ranges.last().map_or(0, |range| range.end)
    }

    fn pending(&self) -> Words<'_> {
        &self.tokens[self.start()..]
    }

    fn end_sentence(&mut self) {
        if !self.pending().is_empty() {
            self.ranges.push(self.start()..self.tokens.len());
        }
    }

    fn end_paragraph(&mut self, warnings: &mut Vec<Note>) {
        let words = self.pending();
        let Some(first) = words.first() else { return };
        let is_title = words.len() <= 12 && words.iter().all(|word| !word.is_quoted);
        if is_title && !forms::has_verb(words) && forms::tagged(words).is_none() {
            warnings.push((first.line, format!("`{}` is taken for a heading", excerpt(words))));
            self.tokens.truncate(self.start());
        } else {
            warnings.push((first.line, format!("a period is added after `{}`", excerpt(words))));
            self.end_sentence();
        }
    }

    /// The line after its bullet or number, if it has one.
    fn without_marker(&mut self, line: &'t str) -> Option<&'t str> {
        let (marker, rest) = line.split_once(char::is_whitespace)?;
        if marker == "*" || BULLETS.contains(&marker) {
            return Some(rest);
        }
        let digits = marker.strip_suffix(['.', ')'])?.trim_start_matches('(');
        let number: u32 = digits.rsplit('.').next()?.parse().ok()?;
        // Within a sentence, `0.` is more likely its last word.
        let is_next = self.item.is_some_and(|item| item.checked_add(1) == Some(number));
        (is_next || self.pending().is_empty()).then(|| {
            self.item = Some(number);
            rest
        })
    }

    fn add_line(&mut self, mut rest: &'t str, line: u32) -> Result<(), &'static str> {
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || MARKUP.contains(&c));
            if rest.is_empty() {
                return Ok(());
            }
            if let Some(inside) = rest.strip_prefix(QUOTES) {
                let text;
                (text, rest) = unquote(inside).ok_or("a quotation is not closed on its line")?;
                self.tokens.push(Token { text: text.into(), line, keyword: None, is_quoted: true });
                continue;
            }
            let chunk;
            (chunk, rest) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
            let chunk = chunk.trim_start_matches("__");
            let marked = chunk.trim_end_matches("__");
            let bare = marked.trim_end_matches(|c| matches!(c, '.' | ',' | ';') || MARKUP.contains(&c));
            let marks = marked[bare.len()..].matches([',', ';']);
            for word in [bare.trim_end_matches("__")].into_iter().chain(marks).filter(|it| !it.is_empty()) {
                let keyword = forms::keyword(word);
                self.tokens.push(Token { text: word.into(), line, keyword, is_quoted: false });
            }
            if marked[bare.len()..].contains('.') {
                self.end_sentence();
            }
        }
    }

    /// In `has. Cargo, or …` a lower-case word and a lone word without a verb are one name.
    fn join_at_stray_periods(&mut self, warnings: &mut Vec<Note>) {
        let mut repaired = HashSet::new();
        let mut ranges: Vec<Range<usize>> = Vec::with_capacity(self.ranges.len());
        for range in self.ranges.drain(..) {
            let words = &self.tokens[range.clone()];
            if let Some(last) = ranges.last_mut()
                && let (before, after) = (&self.tokens[last.end - 1], &words[0])
                && before.is_lower()
                && !after.is_quoted
                && !forms::has_verb(words)
            {
                let pair = (&before.text, &after.text);
                let is_lone = match words.get(1) {
                    Some(next) => [",", "to", "or", "and"].iter().any(|word| next.is(word)),
                    None => before.line == after.line,
                };
                if is_lone || repaired.contains(&pair) {
                    if repaired.insert(pair) {
                        let (first, second) = pair;
                        warnings.push((
                            before.line,
                            format!("`{first}. {second}` is read as `{first} {second}`"),
                        ));
                    }
                    last.end = range.end;
                    continue;
                }
            }
            ranges.push(range);
        }
        self.ranges = ranges;
    }
}

/// It ends in a colon, is one bold run, or names a diagram, as `SD1.2` does.
fn looks_like_heading(line: &str) -> bool {
    let is_bold = line.starts_with("**") && line.ends_with("**") && line.matches("**").count() == 2;
    let diagram = line.strip_prefix("SD").map(|rest| rest.chars().next());
    is_bold
        || line.ends_with(':')
        || diagram.is_some_and(|next| next.is_none_or(|c| c.is_ascii_digit() || c == ':'))
}

/// The text up to the closing quote, and what follows that.
fn unquote(inside: &str) -> Option<(String, &str)> {
    let (mut text, mut chars) = (String::new(), inside.chars());
    loop {
        match chars.next()? {
            c if QUOTES.contains(&c) => return Some((text, chars.as_str())),
            '\\' => match chars.next()? {
                'n' => text.push('\n'),
                'r' => text.push('\r'),
                c if c == '\\' || QUOTES.contains(&c) => text.push(c),
                c => text.extend(['\\', c]),
            },
            c => text.push(c),
        }
    }
}
