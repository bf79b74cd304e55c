//! Parameters that may be drawn from a distribution.

use flatsat_bench::{SettingError, Span, deserialize, value_from_toml};
use flatsat_kernel::{Random, Time, Type, Value};
use rand::Rng;
use rand_distr::{Exp1, StandardNormal};
use toml::Value as Toml;

use crate::Checked;
use crate::keys::refuse;

pub const LAWS: [&str; 4] = ["uniform", "normal", "exponential", "one_of"];

/// The values that a parameter may have. A draw that falls outside is moved to the nearest of them.
#[derive(Clone, Copy, Debug)]
pub enum Domain {
    Whole(i64, i64),
    Real(f64, f64),
    /// Nanoseconds, from this many on.
    Time(i64),
    /// Whatever a field of this type holds.
    Any(Type),
}

impl Domain {
    pub const COUNT: Self = Self::Whole(0, i64::MAX);
    pub const FINITE: Self = Self::Real(f64::MIN, f64::MAX);
    pub const PROBABILITY: Self = Self::Real(0.0, 1.0);
    pub const SPAN: Self = Self::Time(0);
    pub const PERIOD: Self = Self::Time(1);

    fn read(self, given: &Toml) -> Checked<Value> {
        let of_type = |kind| value_from_toml(given, kind).map_err(|cause| SettingError::new("", cause));
        let value = match self {
            Self::Whole(..) => of_type(Type::Int)?,
            Self::Real(..) => of_type(Type::Float)?,
            Self::Time(_) => Value::Int(deserialize::<Span>(given.clone(), &[])?.0.as_nanos() as i64),
            Self::Any(kind) => of_type(kind)?,
        };
        let wanted = match (self, &value) {
            (Self::Whole(least, i64::MAX), &Value::Int(n)) if n < least => format!("at least {least}"),
            (Self::Whole(least, most), Value::Int(n)) if !(least..=most).contains(n) => {
                format!("from {least} to {most}")
            }
            (Self::Real(..), Value::Float(x)) if !x.is_finite() => "finite".into(),
            (Self::Real(least, f64::MAX), &Value::Float(x)) if x < least => format!("at least {least}"),
            (Self::Real(least, most), Value::Float(x)) if !(least..=most).contains(x) => {
                format!("from {least} to {most}")
            }
            (Self::Time(least), &Value::Int(n)) if n < least => format!("at least {least}ns"),
            _ => return Ok(value),
        };
        refuse("", format!("this must be {wanted}, not {given}"))
    }

    /// The part of it that a law can draw from.
    fn numbers(self) -> Checked<Self> {
        match self {
            Self::Any(Type::Int) => Ok(Self::Whole(i64::MIN, i64::MAX)),
            Self::Any(Type::Float) => Ok(Self::FINITE),
            Self::Any(kind) => refuse("", format!("{kind} can be drawn only with `one_of`")),
            numbers => Ok(numbers),
        }
    }

    fn nearest(self, x: f64) -> Value {
        match self {
            Self::Whole(least, most) => Value::Int((x.round() as i64).clamp(least, most)),
            Self::Time(least) => Value::Int((x.round() as i64).max(least)),
            Self::Real(least, most) => Value::Float(x.clamp(least, most)),
            Self::Any(_) => Value::Float(x),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Draw {
    Fixed(Value),
    OneOf(Vec<Value>),
    UniformWhole(i64, i64),
    Uniform(f64, f64),
    Normal { mean: f64, deviation: f64, domain: Domain },
    Exponential { mean: f64, domain: Domain },
}

fn real(value: &Value) -> f64 {
    match *value {
        Value::Int(n) => n as f64,
        Value::Float(x) => x,
        _ => f64::NAN,
    }
}

pub fn pair(given: &Toml) -> Checked<[&Toml; 2]> {
    match given.as_array().map(Vec::as_slice) {
        Some([first, second]) => Ok([first, second]),
        _ => refuse("", format!("a list of two is needed here, not {given}")),
    }
}

impl Draw {
    pub fn read(given: &Toml, domain: Domain) -> Checked<Self> {
        let Toml::Table(table) = given else { return domain.read(given).map(Self::Fixed) };
        let Some((law, parameters)) = table.iter().next().filter(|_| table.len() == 1) else {
            return refuse("", format!("a distribution has exactly one of the keys {}", LAWS.join(", ")));
        };
        Self::read_law(law, parameters, domain).map_err(|error| error.within(law))
    }

    fn read_law(law: &str, given: &Toml, domain: Domain) -> Checked<Self> {
        // A mean or a deviation of whole numbers need not be whole.
        let moment = |given, least: f64, most: f64| match domain {
            Domain::Time(_) => Domain::SPAN.read(given).map(|value| real(&value)),
            _ => Domain::Real(least, most).read(given).map(|value| real(&value)),
        };
        let (least, most) = match domain {
            Domain::Whole(least, i64::MAX) => (least as f64, f64::MAX),
            Domain::Whole(least, most) => (least as f64, most as f64),
            Domain::Real(least, most) => (least, most),
            _ => (f64::MIN, f64::MAX),
        };
        match law {
            "one_of" => match given.as_array().filter(|items| !items.is_empty()) {
                Some(items) => {
                    items.iter().map(|item| domain.read(item)).collect::<Checked<_>>().map(Self::OneOf)
                }
                None => refuse("", "a list of at least one value is needed here"),
            },
            "uniform" => {
                let (domain, [low, high]) = (domain.numbers()?, pair(given)?);
                match (domain.read(low)?, domain.read(high)?) {
                    (Value::Int(low), Value::Int(high)) if low <= high => Ok(Self::UniformWhole(low, high)),
                    (Value::Float(low), Value::Float(high)) if low <= high => Ok(Self::Uniform(low, high)),
                    _ => refuse("", format!("{low} is above {high}; write the lower end first")),
                }
            }
            "normal" => {
                let (domain, [mean, deviation]) = (domain.numbers()?, pair(given)?);
                Ok(Self::Normal {
                    mean: moment(mean, least, most)?,
                    deviation: moment(deviation, 0.0, f64::MAX)?,
                    domain,
                })
            }
            "exponential" => match (domain.numbers()?, moment(given, least, most)?) {
                (domain, mean) if mean > 0.0 => Ok(Self::Exponential { mean, domain }),
                _ => refuse("", "the mean must be above 0"),
            },
            _ => Err(SettingError::unknown("", "distribution", law, LAWS)),
        }
    }

    pub fn value(&self, random: &mut Random) -> Value {
        match *self {
            Self::Fixed(ref value) => value.clone(),
            Self::OneOf(ref values) => values[random.random_range(0..values.len())].clone(),
            Self::UniformWhole(low, high) => Value::Int(random.random_range(low..=high)),
            Self::Uniform(low, high) => {
                // Weighted, since `high - low` may overflow.
                let share: f64 = random.random();
                Value::Float((low * (1.0 - share) + high * share).clamp(low, high))
            }
            Self::Normal { mean, deviation, domain } => {
                domain.nearest(mean + deviation * random.sample::<f64, _>(StandardNormal))
            }
            Self::Exponential { mean, domain } => domain.nearest(mean * random.sample::<f64, _>(Exp1)),
        }
    }

    pub fn real(&self, random: &mut Random) -> f64 {
        real(&self.value(random))
    }

    /// For a domain of whole numbers that are not negative.
    pub fn count(&self, random: &mut Random) -> u64 {
        if let Value::Int(count) = self.value(random) { count as u64 } else { 0 }
    }

    pub fn time(&self, random: &mut Random) -> Time {
        Time::from_nanos(self.count(random))
    }

    /// The values that it names, for checks that depend on more than the domain.
    pub fn landmarks(&self) -> Vec<Value> {
        match *self {
            Self::Fixed(ref value) => vec![value.clone()],
            Self::OneOf(ref values) => values.clone(),
            Self::UniformWhole(low, high) => vec![Value::Int(low), Value::Int(high)],
            Self::Uniform(low, high) => vec![Value::Float(low), Value::Float(high)],
            Self::Normal { mean, domain, .. } | Self::Exponential { mean, domain } => {
                vec![domain.nearest(mean)]
            }
        }
    }

    /// No number drawn lies outside these.
    pub fn bounds(&self) -> (f64, f64) {
        match self {
            Self::Normal { .. } | Self::Exponential { .. } => (f64::NEG_INFINITY, f64::INFINITY),
            _ => (self.landmarks().iter().map(real))
                .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), x| (low.min(x), high.max(x))),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    fn sample(text: &str, domain: Domain) -> Vec<f64> {
        let draw = Draw::read(&text.parse().unwrap(), domain).unwrap();
        let mut random = Random::seed_from_u64(1);
        (0..40_000).map(|_| draw.real(&mut random)).collect()
    }

    #[test]
    fn each_law_has_its_mean_and_deviation() {
        for (text, domain, mean, deviation) in [
            ("{ uniform = [2, 8] }", Domain::FINITE, 5.0, 3f64.sqrt()),
            ("{ uniform = [1, 6] }", Domain::COUNT, 3.5, (35f64 / 12.0).sqrt()),
            ("{ normal = [-3, 0.5] }", Domain::Any(Type::Float), -3.0, 0.5),
            ("{ exponential = '2s' }", Domain::SPAN, 2e9, 2e9),
            ("{ one_of = [1, 1, 4] }", Domain::COUNT, 2.0, 2f64.sqrt()),
        ] {
            let drawn = sample(text, domain);
            let average = |of: &dyn Fn(&f64) -> f64| drawn.iter().map(of).sum::<f64>() / drawn.len() as f64;
            assert!((average(&|x| *x) - mean).abs() < 0.02 * deviation, "{text}");
            assert!((average(&|x| (x - mean).powi(2)).sqrt() / deviation - 1.0).abs() < 0.03, "{text}");
        }
    }

    #[test]
    fn draws_stay_in_their_domain() {
        assert!(sample("{ normal = [0.5, 9] }", Domain::PROBABILITY).iter().all(|x| (0.0..=1.0).contains(x)));
        assert!(sample("{ normal = ['1ns', '1s'] }", Domain::PERIOD).iter().all(|&x| x >= 1.0));
        assert!(sample("{ uniform = [-1.7e308, 1.7e308] }", Domain::FINITE).iter().all(|x| x.is_finite()));
    }
}
