//! The results as one page.

use flatsat_page::{Page, Tone, badge, banner};
use maud::{Markup, html};

use crate::report::{GROUND_RULES, SCOPE};
use crate::{Finding, Report, Verdict};

const STYLE: &str = "
.steps { display: grid; grid-template-columns: 5em 1fr; gap: 4px 12px; align-items: baseline; margin: 8px 0; }
.steps dd { margin: 0; }
td code, td a { white-space: nowrap; }
td { padding-block: 4px; }";

fn tone(verdict: &Verdict) -> Tone {
    match verdict {
        Verdict::Passed => Tone::Good,
        Verdict::Failed(_) => Tone::Bad,
        Verdict::NotRun(_) => Tone::Open,
    }
}

impl Report {
    pub fn to_html(&self) -> String {
        let overall = match self.counts() {
            [_, (1..), _] => Tone::Bad,
            [_, _, (1..)] => Tone::Open,
            _ => Tone::Good,
        };
        let body = html! {
            (banner(overall, &(self.summary() + "."), SCOPE))
            div.scroll { table {
                tr { th { "Paragraph" } th { "Test" } th { "Result" } th.number { "Exchanges" } th { "Reason" } }
                @for finding in &self.findings {
                    tr {
                        td { a href={ "#p" (finding.number) } { (finding.number) } }
                        td { (finding.title) }
                        td { (badge(tone(&finding.verdict), finding.verdict.name())) }
                        td.number { (finding.exchanges()) }
                        td.muted { (finding.verdict.reason().unwrap_or_default()) }
                    }
                }
            } }
            h2 { "Paragraphs" }
            p.muted {
                (GROUND_RULES) " An example gives the bus, the command and the status in hexadecimal; "
                code { "+N" } " stands for N more words."
            }
            @for finding in &self.findings { (card(finding)) }
        };
        Page { kind: "Terminal validation", title: &self.title, facts: &self.facts, style: STYLE }
            .render(&body)
    }
}

fn card(finding: &Finding) -> Markup {
    let Finding { number, title, verdict, .. } = finding;
    html! {
        section.card id={ "p" (number) } {
            h3 { (number) " " (title) " " (badge(tone(verdict), verdict.name())) }
            @if let Some(why) = verdict.reason() { (banner(tone(verdict), "Reason:", why)) }
            dl.steps {
                dt { "Stimulus" } dd { (finding.stimulus) }
                dt { "Required" } dd { (finding.required) }
                @if !finding.last.is_empty() { dt { "Last" } dd { pre { (finding.last.join("\n")) } } }
                @if !finding.seen.is_empty() { dt { "Seen" } dd { (finding.seen_in_brief()) } }
            }
            @if !finding.seen.is_empty() {
                div.scroll { table {
                    tr { th.number { "Times" } th { "Sent" } th { "Response" } th { "Example" } }
                    @for seen in &finding.seen {
                        tr {
                            td.number { (seen.count) }
                            td { (seen.stimulus) }
                            td { (seen.response) }
                            td { code { (seen.example) } }
                        }
                    }
                } }
            }
        }
    }
}
