//! The table of results.

/// Stands for the figure of a peer that is not installed.
pub const SKIPPED: f64 = f64::NAN;

#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
    Under(f64),
}

/// One figure. With a peer, the target is for ours divided by the peer's; without, for ours itself.
pub struct Row {
    work: String,
    ours: f64,
    unit: &'static str,
    peer: Option<(&'static str, f64)>,
    target: Target,
}

impl Row {
    pub fn new(work: impl Into<String>, ours: f64, unit: &'static str, target: Target) -> Self {
        Self { work: work.into(), ours, unit, peer: None, target }
    }

    pub fn beside(self, peer: &'static str, figure: f64) -> Self {
        Self { peer: Some((peer, figure)), ..self }
    }

    fn markdown(&self) -> String {
        let Self { work, ours, unit, .. } = self;
        let (judged, target_unit) = self.peer.map_or((*ours, *unit), |(_, figure)| (ours / figure, "x"));
        let (words, limit, met) = match self.target {
            Target::AtLeast(limit) => ("at least", limit, judged >= limit),
            Target::AtMost(limit) => ("at most", limit, judged <= limit),
            Target::Under(limit) => ("under", limit, judged < limit),
        };
        let verdict = if met { "met" } else { "**missed**" };
        let (peer, ratio, verdict) = match self.peer {
            None => (String::new(), String::new(), verdict),
            Some((name, figure)) if figure.is_nan() => (name.to_owned(), String::new(), "skipped"),
            Some((name, figure)) => {
                (format!("{name}: {}", quantity(figure, unit)), quantity(judged, "x"), verdict)
            }
        };
        let (ours, limit) = (quantity(*ours, unit), quantity(limit, target_unit));
        format!("| {work} | {ours} | {peer} | {ratio} | {words} {limit} | {verdict} |\n")
    }
}

pub fn markdown(rows: &[Row]) -> String {
    let header = "| Work | Ours | Peer | Ratio | Target | Result |\n|---|---|---|---|---|---|\n";
    header.to_owned() + &rows.iter().map(Row::markdown).collect::<String>()
}

/// Three significant digits, or all before the point.
fn quantity(figure: f64, unit: &str) -> String {
    let (figure, prefix) = if figure >= 1e6 { (figure / 1e6, " M") } else { (figure, "") };
    let scale = 10_f64.powf((2.0 - figure.log10().floor()).clamp(0.0, 4.0));
    let space = if unit.starts_with('%') || unit.split(' ').next() == Some("x") { "" } else { " " };
    format!("{}{prefix}{space}{unit}", (figure * scale).round() / scale)
}

#[test]
fn a_row_is_judged_by_its_ratio_or_else_by_its_own_figure() {
    let calls =
        |peer| Row::new("Calls", 12.34e6, "calls/s", Target::AtLeast(3.0)).beside("P", peer).markdown();
    assert_eq!(calls(4e6), "| Calls | 12.3 M calls/s | P: 4 M calls/s | 3.09x | at least 3x | met |\n");
    assert!(calls(5e6).ends_with("| 2.47x | at least 3x | **missed** |\n"));
    assert!(calls(SKIPPED).ends_with("| P |  | at least 3x | skipped |\n"));
    let memory = Row::new("Memory", 30.0, "MiB", Target::Under(30.0)).markdown();
    assert_eq!(memory, "| Memory | 30 MiB |  |  | under 30 MiB | **missed** |\n");
}
