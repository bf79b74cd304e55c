//! `serial.port`: one of the host's serial ports as a model.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::time::Duration;

use flatsat_bench::{Built, Contact, Period, SettingError, Settings};
use flatsat_kernel::{Context, Entry, Fault, Field, Model, Publisher, Time, ValueRef};
use serde::Deserialize;
use serialport::{Parity, StopBits};

use crate::error::{moved, open_port};
use crate::serial_fields::{Permission, SerialFields, check_all_sent, check_backlog};

/// A port that is ready for writing takes this much without blocking.
const WRITE_BYTES: usize = 64;
/// The most reads in one poll, so that a flood cannot hold the run.
const MAX_READS: usize = 64;
/// Nothing is transmitted while the server has been silent for longer.
const MAX_CONTACT_AGE: Duration = Duration::from_millis(100);

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum ParitySetting {
    #[default]
    None,
    Odd,
    Even,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PortSettings {
    path: PathBuf,
    baud: u32,
    #[serde(default)]
    parity: ParitySetting,
    stop_bits: Option<u8>,
    period: Option<Period>,
}

pub struct SerialPort {
    port: Box<dyn serialport::SerialPort>,
    fields: SerialFields,
    armed: Field<bool>,
    permission: Permission,
    contact: Contact,
    unsent: VecDeque<u8>,
}

impl SerialPort {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let PortSettings { path, baud, parity, stop_bits, period } = settings.parse()?;
        settings.forbid_to_server("path", "choose a node's serial port")?;
        if baud == 0 {
            return Err(SettingError::new("baud", "this must be at least 1"));
        }
        let stop_bits = StopBits::try_from(stop_bits.unwrap_or(1))
            .map_err(|()| SettingError::new("stop_bits", "this must be 1 or 2"))?;
        let parity = match parity {
            ParitySetting::None => Parity::None,
            ParitySetting::Odd => Parity::Odd,
            ParitySetting::Even => Parity::Even,
        };
        let builder = serialport::new("", baud).parity(parity).stop_bits(stop_bits);
        let port =
            open_port(&path, builder, Duration::ZERO).map_err(|error| SettingError::new("path", error))?;
        publisher.cyclic("poll", Time::ZERO, period.map_or(Time::from_millis(10), |period| period.0));

        publisher.field::<bool>("real", "", true);
        publisher.reaches_hardware();
        let permission = Permission::new(settings.is_armed());
        Ok(Box::new(Self {
            port,
            fields: SerialFields::publish("", publisher),
            armed: publisher.field("armed", "", false),
            permission,
            contact: settings.server_contact(),
            unsent: VecDeque::new(),
        }))
    }

    fn transmit(&mut self) -> Result<(), Fault> {
        while !self.unsent.is_empty() && self.contact.age() < MAX_CONTACT_AGE {
            let (bytes, _) = self.unsent.as_slices();
            match moved(self.port.write(&bytes[..bytes.len().min(WRITE_BYTES)]))? {
                0 => break,
                count => drop(self.unsent.drain(..count)),
            }
        }
        check_backlog(self.unsent.len())
    }

    fn receive(&mut self, cx: &mut Context) -> Result<(), Fault> {
        let mut bytes = [0; 4096];
        for _ in 0..MAX_READS {
            match moved(self.port.read(&mut bytes)) {
                Ok(0) => break,
                Ok(count) => self.fields.receive(cx.now(), &bytes[..count]),
                Err(error) => {
                    self.fields.update(cx);
                    return Err(error.into());
                }
            }
        }
        self.fields.update(cx);
        Ok(())
    }
}

impl Model for SerialPort {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        cx.set(self.armed, self.permission.is_armed);
        Ok(())
    }

    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        match self.fields.outgoing(entry, argument, cx) {
            Some(bytes) if self.permission.allows(cx) => self.unsent.extend(bytes),
            Some(_) => {}
            None => self.receive(cx)?,
        }
        self.transmit()
    }

    fn finish(&mut self, _: &mut Context) -> Result<(), Fault> {
        self.transmit()?;
        check_all_sent(self.unsent.len())
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        Err(Fault::new("a serial port leads to real hardware, whose state cannot be read or set back"))
    }
}
