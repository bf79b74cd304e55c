//! A campaign whose every variant has been built once, so that bad input is refused before the first run.

use flatsat_bench::{BenchError, Override, Plan, Registry, SettingError, Source, sha256};
use flatsat_kernel::Speed;
use flatsat_properties::Judge;

use crate::journal::Identity;
use crate::settings::Settings;
use crate::statistics::{Parameters, Sweep};
use crate::{Error, Job, workers};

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
        let plan = Plan::parse(source.clone(), overrides.to_vec(), registry).map_err(refused)?;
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
            job: Job { source, variants: all_overrides, seed, run_limit },
            registry: registry.clone(),
            reset,
            real_unit: None,
            loads_code: false,
            parameters,
            variants: Vec::new(),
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

    fn check_next(&mut self, whose: &str) -> Result<Vec<Question>, BenchError> {
        let mut plan = self.job.plan(self.variants.len(), &self.registry)?;
        if let Some(model) = plan.models.iter().find(|model| model.real || model.kind == "serial.port") {
            self.real_unit = Some(model.name.clone());
            plan.speed = Speed::Factor(1.0);
        }
        self.loads_code |= workers::loads_code(&plan);
        let bench = plan.build_local()?;
        let refuse = |key: &str, cause: &str| plan.locate(SettingError::new(key, cause));
        let properties = bench.kernel.overseer::<Judge>().map_or(&[][..], Judge::properties);
        if properties.is_empty() {
            return Err(refuse("properties", "there is nothing to verify; add a table [[properties]]"));
        }
        if plan.duration.is_none() && !bench.kernel.shop().iter().any(|model| model.stops) {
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
        for value in settings.values_mut().filter(|value| value.len() > LONGEST_VALUE) {
            *value = format!("a value with the SHA-256 {}", sha256(value.as_bytes()));
        }
        settings.extend(
            bench.files.iter().map(|(key, hash)| (key.clone(), format!("a file with the SHA-256 {hash}"))),
        );
        self.identity.extend(settings.into_iter().map(|(key, value)| (format!("{whose}{key}"), value)));

        let ask = |(index, property): (usize, &flatsat_properties::Property)| {
            let sweep = Sweep::new(self.parameters, property.probability)
                .map_err(|error| refuse(&format!("properties.{index}.{}", error.key), &error.message))?;
            Ok(Question { name: property.name.clone(), description: property.to_string(), sweep })
        };
        properties.iter().enumerate().map(ask).collect()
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
