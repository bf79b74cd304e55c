//! The shell and style of flatsat's reports: one HTML file that loads nothing and runs no script.
//!
//! Pages are written with [`maud`], which escapes all text. Besides plain HTML, the style knows these classes:
//! `lead`, `muted`, `number` (a table cell), `scroll` (around a wide table), `card` and `columns`.
//!
//! Test results can also be written as [`junit`] XML.

pub mod junit;

use std::borrow::Cow;

use maud::{DOCTYPE, Markup, PreEscaped, html};

const STYLE: &str = include_str!("page.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

pub struct Page<'a> {
    /// What sort of report it is, such as "Campaign report".
    pub kind: &'a str,
    /// What it is about.
    pub title: &'a str,
    /// Labels and values to show under the title.
    pub facts: &'a [(&'a str, String)],
    /// More CSS. It is not escaped, hence `'static`.
    pub style: &'static str,
}

impl Page<'_> {
    /// The whole document.
    pub fn render(&self, body: &Markup) -> String {
        let document = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    link rel="icon" href="data:,";
                    title { (self.title) " · " (self.kind) }
                    style { (PreEscaped(STYLE)) (PreEscaped(self.style)) }
                }
                body {
                    header {
                        p.kind { "flatsat · " (self.kind) }
                        h1 { (self.title) }
                        (facts(self.facts))
                    }
                    main { (body) }
                    footer { "Written by flatsat " (env!("CARGO_PKG_VERSION")) }
                }
            }
        };
        document.into_string()
    }
}

/// What a colour says. Its words must say the same, for those who cannot see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Good,
    Bad,
    Open,
}

impl Tone {
    /// The class that sets the CSS variables `--tone` and `--tint`.
    pub fn class(self) -> &'static str {
        match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Open => "open",
        }
    }
}

/// A word or two on a coloured ground.
pub fn badge(tone: Tone, text: &str) -> Markup {
    html! { span.badge.(tone.class()) { (text) } }
}

/// A conclusion or a warning, across the page.
pub fn banner(tone: Tone, headline: &str, detail: &str) -> Markup {
    html! { p.banner.(tone.class()) { strong { (headline) } " " (detail) } }
}

/// A row of labelled values.
pub fn facts(facts: &[(&str, String)]) -> Markup {
    html! { dl.facts { @for (label, value) in facts { div { dt { (label) } dd { (value) } } } } }
}

/// A shell command that one click selects.
pub fn command(line: &str) -> Markup {
    html! { pre.command { (line) } }
}

/// XML 1.0 cannot hold these characters even as references, so they are spelled out: `\u{1}`.
pub fn xml_text(text: &str) -> Cow<'_, str> {
    let is_illegal =
        |it| matches!(it, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    if !text.contains(is_illegal) {
        return text.into();
    }
    text.chars().map(|it| if is_illegal(it) { it.escape_unicode().to_string() } else { it.into() }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn users_text_stays_text() {
        let text = "</title><b>&";
        let page = Page { kind: text, title: text, facts: &[(text, text.into())], style: "" };
        let body = html! { (badge(Tone::Good, text)) (banner(Tone::Bad, text, text)) (command(text)) };
        let document = page.render(&body);
        assert!(!document.contains("<b>"));
        assert_eq!(document.matches("&lt;/title&gt;&lt;b&gt;&amp;").count(), 10);
    }
}
