//! A campaign whose every variant has been built once, so that bad input is refused before the first run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use flatsat_bench::{BenchError, Override, Plan, Registry, SettingError, Source, abridge};
use flatsat_kernel::Interruption;

use crate::journal::Identity;
use crate::settings::Settings;
use crate::statistics::{Parameters, Sweep};
use crate::survey::Survey;
use crate::workers::{self, Isolated};
use crate::{Error, Job};

/// A longer value is kept as its hash.
const LONGEST_VALUE: usize = 200;

pub struct Campaign {
    pub job: Job,
    pub registry: Registry,
    /// The command, with its arguments, that brings real hardware back to its starting state.
    pub reset: Vec<String>,
    /// A model that stands for real hardware in some variant.
    pub real_unit: Option<String>,
    /// Whether some variant must run in worker processes.
    pub loads_code: bool,
    pub(crate) parameters: Parameters,
    pub(crate) variants: Vec<Variant>,
    pub(crate) identity: Identity,
    /// The files that the variants read.
    pub(crate) paths: BTreeSet<PathBuf>,
}

pub(crate) struct Variant {
    pub name: String,
    pub overrides: Vec<Override>,
    pub questions: Vec<Question>,
}

/// A property, with its tests before the first run.
pub(crate) struct Question {
    pub name: String,
    pub description: String,
    pub sweep: Sweep,
}

impl Campaign {
    /// A variant's own overrides come after `overrides`. The seed is the bench's unless given.
    pub fn check(
        source: Source,
        overrides: &[Override],
        seed: Option<u64>,
        registry: &Registry,
    ) -> Result<Self, Error> {
        let refused = |error: BenchError| Error::Input(error.to_string());
        let plan = Plan::parse(source, overrides.to_vec(), registry).map_err(refused)?;
        let Settings { parameters, run_limit, reset, variants } =
            Settings::read(&plan.campaign).map_err(|error| refused(plan.locate(error.within("campaign"))))?;
        let (seed, Parameters { alpha, beta, delta, .. }) = (seed.unwrap_or(plan.setup.seed), parameters);
        let identity = [
            ("flatsat's version", env!("CARGO_PKG_VERSION").into()),
            ("the seed", seed.to_string()),
            ("campaign.alpha", alpha.to_string()),
            ("campaign.beta", beta.to_string()),
            ("campaign.delta", delta.to_string()),
            ("the list of variants", format!("{:?}", variants.iter().map(|v| &v.0).collect::<Vec<_>>())),
        ];
        let all_overrides = variants.iter().map(|(_, own)| [overrides, own].concat()).collect();
        let mut campaign = Self {
            job: Job { source: plan.source.clone(), variants: all_overrides, seed, run_limit },
            registry: registry.clone(),
            reset,
            real_unit: None,
            loads_code: false,
            parameters,
            variants: Vec::new(),
            paths: BTreeSet::new(),
            identity: identity.map(|(key, value)| (key.to_owned(), value)).into(),
        };
        let is_alone = matches!(&variants[..], [(_, own)] if own.is_empty());
        for (name, overrides) in variants {
            let whose = if is_alone { String::new() } else { format!("variant {name:?}: ") };
            let questions = campaign.check_next(&whose).map_err(|e| Error::Input(format!("{whose}{e}")))?;
            campaign.variants.push(Variant { name, overrides, questions });
        }
        if let Some(unit) = campaign.real_unit.as_ref().filter(|_| campaign.reset.is_empty()) {
            let cause = format!(
                "{unit} is real hardware, so name the command that resets it before each run, such as \
                 reset = [\"./power-cycle.sh\"]"
            );
            return Err(refused(plan.locate(SettingError::new("campaign.reset", cause))));
        }
        Ok(campaign)
    }

    fn check_next(&mut self, whose: &str) -> Result<Vec<Question>, String> {
        let variant = self.variants.len();
        let plan = self.job.plan(variant, &self.registry).map_err(|error| error.to_string())?;
        let Survey { properties, real_unit, stops, files, paths } = if workers::loads_code(&plan) {
            self.loads_code = true;
            Isolated::new(&self.job, &Interruption::default()).survey(variant)?
        } else {
            Survey::of(plan.clone())?
        };
        self.real_unit = real_unit.or(self.real_unit.take());
        self.paths.extend(paths);
        let refuse = |key: &str, cause: &str| plan.locate(SettingError::new(key, cause)).to_string();
        if properties.is_empty() {
            return Err(refuse("properties", "there is nothing to verify; add a table [[properties]]"));
        }
        if plan.duration.is_none() && !stops {
            return Err(refuse("bench.duration", "no model ends the run, so a campaign needs a duration"));
        }

        let mut settings = plan.decisive_settings();
        settings.retain(|key, _| key != "bench.seed" && !key.starts_with("campaign."));
        settings.extend(plan.duration.map(|duration| ("bench.duration".into(), duration.to_string())));
        for (index, property) in plan.properties.iter().enumerate() {
            settings.extend(
                property.iter().map(|(key, value)| (format!("properties.{index}.{key}"), value.to_string())),
            );
        }
        let settings = abridge(settings, &files, LONGEST_VALUE);
        self.identity.extend(settings.into_iter().map(|(key, value)| (format!("{whose}{key}"), value)));

        let ask = |(index, (name, description, probability))| {
            let sweep = Sweep::new(self.parameters, probability)
                .map_err(|error| refuse(&format!("properties.{index}.{}", error.key), &error.message))?;
            Ok(Question { name, description, sweep })
        };
        properties.into_iter().enumerate().map(ask).collect()
    }

    /// The options with which `flatsat run` repeats a run. None with real hardware.
    pub fn replay_options(&self, variant: usize, run: u64) -> Option<Vec<String>> {
        let sets = self.job.variants[variant].iter().filter(|set| !set.key.starts_with("campaign."));
        let words = ["--seed".into(), self.job.seed_of(run).to_string(), "--local".into()];
        let words = words.into_iter().chain(sets.flat_map(|set| ["--set".into(), set.to_string()]));
        self.real_unit.is_none().then(|| words.collect())
    }

    /// The shell command that repeats a run, from where the campaign's file was named. None with real hardware.
    pub fn replay(&self, variant: usize, run: u64) -> Option<String> {
        let options = self.replay_options(variant, run)?;
        let words = ["flatsat", "run", &self.job.source.name];
        shlex::try_join(words.into_iter().chain(options.iter().map(String::as_str))).ok()
    }
}
