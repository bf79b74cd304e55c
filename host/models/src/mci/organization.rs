//! The dispatcher: names hospitals to firefighters, and sends ambulances to bridgeheads.

use flatsat_bench::{Built, Settings};
use flatsat_kernel::*;
use serde::{Deserialize, Serialize};

use super::body::{Others, update};
use super::map::Tile;
use super::world::take_first;
use super::{AMBULANCE, BRIDGEHEAD, FIREFIGHTER, HOSPITAL, of_each};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoSettings {}

#[derive(Default, Serialize, Deserialize)]
struct Memory {
    free: Vec<u8>,
    /// The arrivals that wait for an ambulance: the bridgehead, and whether the case is serious.
    arrivals: Vec<(u8, bool)>,
}

pub struct Organization {
    waiting: Field<i64>,
    nearest_hospital: Entry,
    patient_arrived: Entry,
    ambulance_free: Entry,
    hospitals: Others,
    bridgeheads: Others,
    ambulances: Others,
    answers: Vec<Interrupt>,
    orders: Vec<Interrupt>,
    memory: Memory,
}

fn tell(receivers: &[Interrupt], receiver: u8, site: u8, cx: &mut Context) {
    if let Some(&receiver) = receivers.get(usize::from(receiver)) {
        cx.raise(receiver, ValueRef::Bytes(&[site]));
    }
}

impl Organization {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let NoSettings {} = settings.parse()?;
        Ok(Box::new(Self {
            waiting: publisher.field("waiting", "", 0),
            nearest_hospital: publisher.interrupt("nearest_hospital", Type::Bytes),
            patient_arrived: publisher.interrupt("patient_arrived", Type::Bytes),
            ambulance_free: publisher.interrupt("ambulance_free", Type::Bytes),
            hospitals: Others::new(settings, publisher, HOSPITAL)?,
            bridgeheads: Others::new(settings, publisher, BRIDGEHEAD)?,
            ambulances: Others::new(settings, publisher, AMBULANCE)?,
            answers: of_each(settings, FIREFIGHTER, "hospital", |path| publisher.raises(path, Type::Bytes))?,
            orders: of_each(settings, AMBULANCE, "order", |path| publisher.raises(path, Type::Bytes))?,
            memory: Memory::default(),
        }))
    }
}

impl Model for Organization {
    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let Memory { free, arrivals } = &mut self.memory;
        match *<[u8]>::of(argument) {
            [firefighter, x, y] if entry == self.nearest_hospital => {
                if let Some(hospital) = self.hospitals.nearest_of_all(Tile { x, y }, cx) {
                    tell(&self.answers, firefighter, hospital, cx);
                }
            }
            [bridgehead, is_serious] if entry == self.patient_arrived => {
                let tile = self.bridgeheads.tile(bridgehead, cx);
                match tile.and_then(|tile| self.ambulances.nearest(tile, free.iter().copied(), cx)) {
                    Some(ambulance) => {
                        free.retain(|&other| other != ambulance);
                        tell(&self.orders, ambulance, bridgehead, cx);
                    }
                    None => arrivals.push((bridgehead, is_serious != 0)),
                }
            }
            [ambulance] if entry == self.ambulance_free => {
                free.retain(|&other| other != ambulance);
                match take_first(arrivals, |&(_, is_serious)| is_serious) {
                    Some((bridgehead, _)) => tell(&self.orders, ambulance, bridgehead, cx),
                    None => free.push(ambulance),
                }
            }
            ref message => return Err(Fault::new(format_args!("it cannot read the message {message:?}"))),
        }
        update(self.waiting, arrivals.len() as i64, cx);
        Ok(())
    }

    keeps!(memory, |_| Memory::default());
}
