//! The operator's commands.

use std::collections::HashMap;

use flatsat_control::Client;
use flatsat_kernel::Type;
use flatsat_proto::control::goal::Limit;
use flatsat_proto::control::stimulus::Text;
use flatsat_proto::control::{Assignment, Done, Goal, Name, Speed, Status, Steps, Stimulus};
use serde::Deserialize;
use serde_json::{Value, json};

use super::hello::Types;
use super::{seconds, value};

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Resume,
    Hold,
    Step,
    /// Runs through the instant `value`, and holds.
    Until,
    Speed,
    Store,
    Restore,
    End,
    Write,
    Force,
    Release,
    Call,
    Inject,
}

#[derive(Deserialize)]
pub struct Command {
    #[serde(rename = "do")]
    verb: Verb,
    #[serde(default)]
    path: String,
    #[serde(default)]
    value: Value,
    /// Of a stored state.
    #[serde(default)]
    name: String,
    /// Without one, as fast as possible.
    speed: Option<f64>,
    /// A stimulus in TOML. Without it, `value` is the stimulus.
    text: Option<String>,
}

pub fn obey(control: &Client, types: &Types, command: Command) -> Result<Value, String> {
    let Command { verb, path, value, name, speed, text } = command;
    let assignment = |types: &HashMap<String, Type>| -> Result<Assignment, String> {
        // The run refuses a path that it does not know, and names the nearest.
        let given = types.get(&path).map(|&wanted| value::from_json(&value, wanted)).transpose();
        Ok(Assignment {
            value: given.map_err(|wanted| format!("{path} takes {wanted}"))?,
            path: path.clone(),
        })
    };
    let steered = |status: Status| Done { time: status.time, reply: None };
    let Done { time, reply } = match verb {
        Verb::Resume => steered(control.resume()?),
        Verb::Hold => steered(control.hold()?),
        Verb::Step => steered(control.step(Steps { instants: 1 })?),
        Verb::Until => {
            let time = value.as_f64().filter(|&time| time >= 0.0).ok_or("until takes a time in seconds")?;
            let limit = Some(Limit::Time(((time * 1e9).round() as u64).saturating_add(1)));
            steered(control.run_until(Goal { limit, condition: String::new() })?)
        }
        Verb::Speed => steered(control.set_speed(Speed { factor: speed })?),
        Verb::Store => steered(control.store(Name { name })?),
        Verb::Restore => steered(control.restore(Name { name })?),
        Verb::End => steered(control.abandon()?),
        Verb::Write => control.write(assignment(&types.fields)?)?,
        Verb::Force => control.force(assignment(&types.fields)?)?,
        Verb::Release => control.release(Name { name: path })?,
        Verb::Call => control.call(assignment(&types.arguments)?)?,
        Verb::Inject => control.inject(Stimulus {
            text: Some(text.map_or_else(|| Text::Json(value.to_string()), Text::Toml)),
        })?,
    };
    Ok(json!({"time": seconds(time), "reply": reply.as_ref().map(value::to_json)}))
}
