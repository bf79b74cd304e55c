//! `flatsat bus validate`.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, anyhow};
use flatsat_bench::{Bench, Override, Plan, Source};
use flatsat_bus::probe::{Hindrance, Plug, Probe, Site};
use flatsat_core::mil1553::validation::PARAGRAPHS;
use flatsat_kernel::{Driver, Ending, Interruption, Speed};
use flatsat_validation::{BenchTerminal, Claims, Report, Subaddress, is_selected, validate};

use crate::process::catch_interruption;
use crate::run::Placement;
use crate::terminal::{self, Progress};
use crate::{Failure, folder};

#[derive(clap::Args)]
pub struct Options {
    #[arg(value_name = "BENCH.toml")]
    bench: PathBuf,
    /// The terminal's address, or its model's name
    #[arg(long, value_name = "N")]
    terminal: String,
    /// Its bus, if several have that address
    #[arg(long, value_name = "NAME")]
    bus: Option<String>,
    /// Run only these paragraphs and those beneath them, such as 5.2.1.3
    #[arg(long, value_name = "NUMBER,...", value_delimiter = ',', value_parser = parse_paragraph)]
    only: Vec<String>,
    /// Change a dotted key of the bench file; may be repeated
    #[arg(long = "set", value_name = "KEY=VALUE")]
    overrides: Vec<Override>,
    /// Keep the connections between models, which then carry the tests' arbitrary data
    #[arg(long)]
    connected: bool,
    /// Simulated seconds per second; a real bus needs 1
    #[arg(long, value_name = "max|FACTOR", default_value = "max")]
    speed: Speed,
    /// Allow real outputs. The terminal is sent every command word, with arbitrary data
    #[arg(long)]
    arm: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Write the results as an HTML page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    documented: Documented,
    #[command(flatten)]
    placement: Placement,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What the unit's documents say [default: what its model declares]")]
struct Documented {
    /// The legal receive subaddresses, each perhaps with its most words
    #[arg(long, value_name = "N[:WORDS],...", value_delimiter = ',')]
    receives: Option<Vec<Subaddress>>,
    /// The legal transmit subaddresses
    #[arg(long, value_name = "N[:WORDS],...", value_delimiter = ',')]
    transmits: Option<Vec<Subaddress>>,
    /// The mode codes that it lacks; without a value, none
    #[arg(long, value_name = "N,...", num_args = 0..=1, value_delimiter = ',', value_parser = clap::value_parser!(u8).range(0..=31))]
    illegal_modes: Option<Vec<u8>>,
    /// Whether it takes broadcasts
    #[arg(long, value_name = "BOOL")]
    broadcast: Option<bool>,
    /// Whether illegal commands get the message error bit
    #[arg(long, value_name = "BOOL")]
    detect_illegal: Option<bool>,
    /// Whether subaddress 30, if it is legal both ways, sends back what it received
    #[arg(long, value_name = "BOOL")]
    wrap_around: Option<bool>,
}

impl Documented {
    fn lay_over(&self, mut claims: Claims) -> Claims {
        for (transmit, subaddresses) in [(false, &self.receives), (true, &self.transmits)] {
            subaddresses.iter().for_each(|legal| claims.set_subaddresses(transmit, legal));
        }
        if let Some(codes) = &self.illegal_modes {
            claims.illegal_modes = codes.iter().fold(0, |mask, code| mask | 1 << code);
        }
        claims.profile.accepts_broadcast = self.broadcast.unwrap_or(claims.profile.accepts_broadcast);
        claims.profile.detects_illegal = self.detect_illegal.unwrap_or(claims.profile.detects_illegal);
        claims.wraps_around = self.wrap_around.unwrap_or(claims.wraps_around);
        claims
    }
}

fn parse_paragraph(text: &str) -> Result<String, String> {
    // The comma in "5.2.2.1.1-4,7" would part it, so it is listed by its beginning.
    let known = || PARAGRAPHS.iter().filter_map(|paragraph| paragraph.number.split(',').next());
    match known().any(|number| is_selected(number, text)) && !text.is_empty() {
        true => Ok(text.into()),
        false => Err(format!("the paragraphs are {}", known().collect::<Vec<_>>().join(" "))),
    }
}

pub fn run(mut options: Options) -> Result<(), Failure> {
    // Whoever arms a run means a real board, for which a loopback one must not stand in.
    if !options.arm {
        options.placement.local_by_default();
    }
    let source = Source::read(&options.bench)?;
    let mut plan = Plan::parse(source, options.overrides.clone(), &flatsat_models::registry())?;
    (plan.speed, plan.site.armed) = (options.speed, options.arm);
    // They speak of the bench's own traffic.
    plan.properties.clear();
    plan.stimuli.clear();
    // The tests' arbitrary data must not drive other models.
    plan.connections
        .retain(|link| options.connected || link.from.split('.').next() == link.to.split('.').next());
    let create = |path: &Option<PathBuf>, marker| {
        path.as_deref().map(|path| folder::create_report(path, marker)).transpose().map_err(Failure::input)
    };
    let (junit, html) =
        (create(&options.junit, folder::JUNIT)?, create(&options.html, "Terminal validation</title>")?);
    let interruption = catch_interruption()?;
    let (mut bench, nodes) =
        options.placement.build(&mut plan, &interruption, terminal::network_notices(), false)?;
    let outcome = options.conduct(&plan, &mut bench, interruption);
    nodes.dismiss(outcome.as_ref().map(|(_, ending)| ending.as_ref()));
    let (report, ending) = outcome?;
    let written = junit.map_or(Ok(()), |file| report.write_junit(file));
    let written = written.and(html.map_or(Ok(()), |mut file| file.write_all(report.to_html().as_bytes())));
    terminal::print(if options.json { report.to_json().to_string() } else { terminal::harmless(&report) })?;
    written.context("cannot write a report").map_err(Failure::run)?;
    match (report.counts(), ending) {
        (_, Some(Ending::Failed(failure))) => Err(Failure::run(failure)),
        ([_, failed @ (1..), _], _) => {
            Err(Failure::run(anyhow!("{failed} of {} paragraphs failed", PARAGRAPHS.len())))
        }
        (_, Some(ending)) => Err(Failure::undecided(anyhow!("the run ended before the tests: {ending}"))),
        ([0, ..], _) => Err(Failure::undecided(anyhow!("no paragraph could be run"))),
        _ => Ok(()),
    }
}

impl Options {
    fn choose(&self, bench: &Bench) -> anyhow::Result<Plug> {
        let all = Plug::all_of(bench);
        let is_meant = |plug: &&Plug| {
            (plug.model == self.terminal || self.terminal.parse() == Ok(plug.spec.config.address))
                && self.bus.as_ref().is_none_or(|bus| *bus == plug.bus)
        };
        let names: Vec<_> = all.iter().map(title).collect();
        let (file, terminal) = (self.bench.display(), &self.terminal);
        let on_bus = self.bus.as_ref().map_or(String::new(), |bus| format!(" on the bus {bus:?}"));
        match all.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            [plug] => Ok(plug.clone()),
            [] if all.is_empty() => Err(anyhow!("{file} has no terminal")),
            [] => Err(anyhow!("{file} has no terminal {terminal}{on_bus}; it has {}", names.join(", "))),
            _ => Err(anyhow!("several buses of {file} have a terminal {terminal}; choose one with --bus")),
        }
    }

    /// Gives the report, and how the run ended if that was not by the tests' being over.
    fn conduct(
        &self,
        plan: &Plan,
        bench: &mut Bench,
        interruption: Interruption,
    ) -> Result<(Report, Option<Ending>), Failure> {
        let plug = self.choose(bench).map_err(Failure::input)?;
        plug.leave_controller_out(bench);
        let driver = Driver { end: None, speed: plan.speed, tolerance: plan.tolerance, interruption };
        let probe = Probe::new(driver.start(&mut bench.kernel, |_| {}), &plug, self.arm);
        let probe = probe.map_err(|hindrance| match hindrance {
            Hindrance::Unable(why) => Failure::run(anyhow!(why)),
            Hindrance::Ended(ending) => Failure::run(anyhow!("{ending}")),
        })?;
        let claims = self.documented.lay_over(Claims::of(&plug.spec));
        let mut facts = vec![("Bench", self.bench.display().to_string())];
        facts.extend(self.whereabouts(plan, &plug, probe.site()).into_iter().chain(claims.facts()));
        let (mut subject, progress) = (BenchTerminal::new(probe, &plug, claims), Progress::new(true));
        let findings = validate(&mut subject, &self.only, |place| {
            progress.show(place as f64 / PARAGRAPHS.len() as f64, PARAGRAPHS[place].number.into());
        });
        progress.show(1.0, String::new());
        progress.end();
        let BenchTerminal { probe, ending, .. } = subject;
        let ending = match probe.into_runner().finish(Ending::Duration).ending {
            Ending::Duration => ending,
            failed => Some(failed),
        };
        Ok((Report { title: title(&plug), facts, findings }, ending))
    }

    fn whereabouts(&self, plan: &Plan, plug: &Plug, site: Site) -> [(&'static str, String); 2] {
        let model = plan.models.iter().find(|model| model.name == plug.model);
        let node = model.and_then(|model| model.at.as_ref()).filter(|_| !self.placement.local);
        let kind = model.map_or("", |model| &model.kind);
        let engine = match site {
            Site::Server => "simulated, on the server",
            Site::LockStep => "on a lock-step board",
            Site::Wire { is_real: false } => "simulated, on a board's loopback wire",
            Site::Wire { is_real: true } => "on a real wire",
        };
        let model = node.map_or(kind.into(), |node| format!("{kind}, on the node {node}"));
        [("Model", model), ("Protocol engine", engine.into())]
    }
}

fn title(plug: &Plug) -> String {
    format!("{} (terminal {} on {})", plug.model, plug.spec.config.address, plug.bus)
}
