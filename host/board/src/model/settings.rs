//! A board's table of the bench file.

use flatsat_bench::{Period, SettingError, Span, check_range};
use flatsat_bus::board_interface::BoardSpec;
use flatsat_kernel::Time;
use flatsat_simfe_hal::messages::Offer;
use serde::Deserialize;

const SHORTEST_LATENCY: Time = Time::from_millis(8);
const LONGEST_LATENCY: Time = Time::from_secs(1);
const LONGEST_TICK: Time = Time::from_millis(5);

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Timing {
    #[default]
    LockStep,
    RealTime,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct BoardSettings {
    pub bus: Option<String>,
    pub mode: Timing,
    pub latency: Option<Span>,
    pub analog: Vec<AnalogSettings>,
    pub inputs: Vec<InputSettings>,
    pub outputs: Vec<OutputSettings>,
    pub serial: Vec<SerialSettings>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AnalogSettings {
    pub name: String,
    pub channel: u8,
    pub period: Option<Period>,
    pub scale: Option<f64>,
    #[serde(default)]
    pub offset: f64,
    #[serde(default)]
    pub unit: String,
    pub min: Option<f64>,
    pub max: Option<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct InputSettings {
    pub name: String,
    pub channel: u8,
    pub period: Option<Period>,
    /// The level that sends the board safe.
    pub trip: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OutputSettings {
    pub name: String,
    pub channel: u8,
    #[serde(default)]
    pub safe: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SerialSettings {
    pub name: String,
    pub channel: u8,
    pub period: Option<Period>,
}

impl BoardSettings {
    /// Refuses a limit that no count up to `full_scale` passes, since it protects nothing.
    pub fn check_limits(&self, full_scale: u16) -> Result<(), SettingError> {
        self.analog.iter().enumerate().try_for_each(|(index, analog)| {
            analog.check_limits(full_scale).map_err(|error| error.within(&format!("analog.{index}")))
        })
    }

    /// Half of the latency goes to the way out, and half to the way back.
    pub fn spec(&self, offer: Offer) -> Result<BoardSpec, SettingError> {
        let real_time = self.mode == Timing::RealTime;
        let latency = match self.latency {
            None if real_time => SHORTEST_LATENCY,
            None => Time::ZERO,
            Some(_) if !real_time => {
                return Err(SettingError::new(
                    "latency",
                    "only a board with mode = \"real-time\" has a latency",
                ));
            }
            Some(Span(latency)) => check_range("latency", latency, SHORTEST_LATENCY..=LONGEST_LATENCY)?,
        };
        let part = |parts: u64| Time::from_nanos(latency.as_nanos() / parts);
        Ok(BoardSpec { real_time, latency, lead: part(2), tick: part(8).min(LONGEST_TICK), offer })
    }
}

/// From a converter's counts to the bench's unit.
#[derive(Clone, Copy)]
pub(super) struct Calibration {
    scale: f64,
    offset: f64,
}

impl Calibration {
    pub fn apply(self, counts: u16) -> f64 {
        f64::from(counts) * self.scale + self.offset
    }
}

impl AnalogSettings {
    fn check_limits(&self, full_scale: u16) -> Result<(), SettingError> {
        let (calibration, _) = self.calibrate()?;
        let [first, last] = [0, full_scale].map(|counts| calibration.apply(counts));
        let (low, high) = (first.min(last), first.max(last));
        let (key, limit) = match (self.min, self.max) {
            (Some(min), _) if min <= low => ("min", min),
            (_, Some(max)) if max >= high => ("max", max),
            _ => return Ok(()),
        };
        let (name, low, high) = (&self.name, low as f32, high as f32);
        let cause = format!(
            "{name} can only read from {low} to {high}, so {limit} would never send the board safe; \
             correct this key or remove it"
        );
        Err(SettingError::new(key, cause))
    }

    /// With the lowest and highest counts that are within the limits.
    pub fn calibrate(&self) -> Result<(Calibration, [u16; 2]), SettingError> {
        let calibration = Calibration { scale: self.scale.unwrap_or(1.0), offset: self.offset };
        if !calibration.scale.is_normal() {
            return Err(SettingError::new("scale", "this must be a number other than zero"));
        }
        if !calibration.offset.is_finite() {
            return Err(SettingError::new("offset", "this must be a finite number"));
        }
        let limits = self.min.unwrap_or(f64::NEG_INFINITY)..=self.max.unwrap_or(f64::INFINITY);
        let mut allowed = (0..=u16::MAX).filter(|&counts| limits.contains(&calibration.apply(counts)));
        let key = if self.max.is_some() { "max" } else { "min" };
        let lowest =
            allowed.next().ok_or_else(|| SettingError::new(key, "no reading is within these limits"))?;
        Ok((calibration, [lowest, allowed.next_back().unwrap_or(lowest)]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_limit_beyond_the_converters_range_is_refused() {
        let refusal = |scale: f64, min: f64, max: f64| {
            let analog =
                serde_json::json!({ "name": "t", "channel": 0, "scale": scale, "min": min, "max": max });
            let board: BoardSettings =
                serde_json::from_value(serde_json::json!({ "analog": [analog] })).unwrap();
            board.check_limits(4095).err().map(|error| error.to_string())
        };
        assert_eq!([refusal(1.0, 1.0, 4094.0), refusal(-1.0, -4094.0, -1.0)], [None, None]);
        let too_high = refusal(0.01, 1.0, 85.0).unwrap();
        assert!(too_high.starts_with("analog.0.max: t can only read from 0 to 40.95, so 85 would never"));
        assert!(refusal(-1.0, -4095.0, -1.0).unwrap().starts_with("analog.0.min"));
    }
}
