//! When a stimulus occurs, and how long each occurrence lasts.

use flatsat_bench::SettingError;
use flatsat_expr::Condition;
use flatsat_kernel::{Kernel, Random, Time};
use rand::Rng;
use rand_distr::Exp1;
use serde::{Deserialize, Serialize};

use crate::Checked;
use crate::draw::{Domain, Draw};
use crate::keys::{Keys, refuse, required};

pub const KEYS: [&str; 8] =
    ["at", "until", "when", "every", "mean_interval", "times", "probability", "lasts"];

pub enum Trigger {
    Once,
    When(Condition),
    Every(Draw),
    Poisson(Draw),
}

pub struct Timing {
    pub trigger: Trigger,
    at: Option<Draw>,
    until: Option<Draw>,
    times: Option<Draw>,
    probability: Option<Draw>,
    lasts: Option<Draw>,
}

/// How far a stimulus has got in this run.
#[derive(Serialize, Deserialize)]
pub struct Course {
    pub random: Random,
    pub from: Time,
    pub until: Time,
    /// How many more times it may occur.
    pub left: u64,
    /// Whether its condition held when last asked.
    pub held: bool,
    /// Whether an occurrence has taken effect.
    pub has_acted: bool,
    mean_interval: f64,
}

impl Course {
    pub fn is_open_at(&self, time: Time) -> bool {
        self.left > 0 && (self.from..self.until).contains(&time)
    }

    fn poisson_gap(&mut self) -> Time {
        Time::from_nanos(((self.mean_interval * self.random.sample::<f64, _>(Exp1)).round() as u64).max(1))
    }
}

impl Timing {
    pub fn read(keys: Keys, kernel: &Kernel) -> Checked<Self> {
        let period = |key| required(key, keys.draw(key, Domain::PERIOD));
        let trigger = match keys.one_of(&["when", "every", "mean_interval"])? {
            Some(key @ "when") => {
                let condition = Condition::new(&required::<String>(key, keys.get(key))?, kernel);
                Trigger::When(condition.map_err(|error| SettingError::new(key, error))?)
            }
            Some(key @ "every") => Trigger::Every(period(key)?),
            Some(key) => Trigger::Poisson(period(key)?),
            None if keys.has("times") => {
                return refuse("times", "this needs `when`, `every` or `mean_interval`");
            }
            None => keys.one_of(&["until", "lasts"]).map(|_| Trigger::Once)?,
        };
        let (at, until) = (keys.draw("at", Domain::SPAN)?, keys.draw("until", Domain::SPAN)?);
        let (earliest, latest) = at.as_ref().map_or((0.0, 0.0), Draw::bounds);
        match until.as_ref().map(Draw::bounds) {
            Some((_, high)) if high <= earliest => return refuse("until", "this must be later than `at`"),
            Some((low, _)) if low <= latest => {
                return refuse(
                    "until",
                    "a draw can put this at or before `at`; keep their ranges apart, or give `lasts` instead",
                );
            }
            _ => {}
        }
        Ok(Self {
            trigger,
            at,
            until,
            times: keys.draw("times", Domain::COUNT)?,
            probability: keys.draw("probability", Domain::PROBABILITY)?,
            lasts: keys.draw("lasts", Domain::PERIOD)?,
        })
    }

    /// The key that has occurrences undone, if one does.
    pub fn undoing_key(&self) -> Option<&'static str> {
        match self.trigger {
            Trigger::Once if self.until.is_some() => Some("until"),
            _ => self.lasts.as_ref().map(|_| "lasts"),
        }
    }

    /// Draws what holds for a whole run, with times counted from `origin`. Also gives the first time to look at it.
    pub fn begin(&self, origin: Time, mut random: Random) -> (Course, Time) {
        let from = origin + self.at.as_ref().map_or(Time::ZERO, |at| at.time(&mut random));
        let until = self.until.as_ref().map_or(Time::MAX, |until| origin + until.time(&mut random));
        let left = self.times.as_ref().map_or(u64::MAX, |times| times.count(&mut random));
        let mut course =
            Course { random, from, until, left, held: false, has_acted: false, mean_interval: 0.0 };
        let mut first = from;
        if let Trigger::Poisson(mean) = &self.trigger {
            course.mean_interval = mean.real(&mut course.random);
            first += course.poisson_gap();
        }
        (course, first)
    }

    /// When it is due again after `now`; [`Time::MAX`] for never.
    pub fn next(&self, now: Time, course: &mut Course) -> Time {
        match &self.trigger {
            Trigger::Once | Trigger::When(_) => Time::MAX,
            Trigger::Every(period) => now + period.time(&mut course.random),
            Trigger::Poisson(_) => now + course.poisson_gap(),
        }
    }

    /// Whether an occurrence that is due takes place, and if so when it is undone.
    pub fn occurrence(&self, now: Time, course: &mut Course) -> Option<Time> {
        if let Some(probability) = &self.probability {
            let probability = probability.real(&mut course.random);
            course.random.random_bool(probability).then_some(())?;
        }
        course.left -= 1;
        Some(match (&self.lasts, &self.trigger) {
            (Some(lasts), _) => now + lasts.time(&mut course.random),
            (None, Trigger::Once) => course.until,
            (None, _) => Time::MAX,
        })
    }
}
