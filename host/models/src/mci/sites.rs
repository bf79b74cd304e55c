//! Where patients are brought: bridgeheads and hospitals.

use flatsat_bench::{Built, SettingError, Settings};
use flatsat_kernel::*;
use serde::{Deserialize, Serialize};

use super::body::{Body, update};
use super::map::Stage;
use super::world::Scene;
use super::{BRIDGEHEAD, FRAME, HOSPITAL, ORGANIZATION, only};

/// A place with a queue of patients.
struct Site {
    body: Body,
    scene: Scene,
    waiting: Field<i64>,
    admit: Entry,
}

impl Site {
    fn new(settings: &Settings, publisher: &mut Publisher, kind: &str) -> Result<Self, SettingError> {
        Ok(Self {
            body: Body::new(settings, publisher, kind)?,
            scene: Scene::new(settings, publisher)?,
            waiting: publisher.field("waiting", "", 0),
            admit: publisher.routine("admit", Type::Int, Type::Nothing),
        })
    }

    fn place(&self, patient: u16, stage: Stage, cx: &mut Context) -> Result<(), Fault> {
        self.scene.place(patient, self.body.tile(cx), stage, cx)
    }
}

fn patient_in(argument: ValueRef) -> Result<u16, Fault> {
    u16::try_from(i64::of(argument)).map_err(|_| Fault::new(format_args!("there is no patient {argument}")))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
struct BridgeheadSettings {
    inset: u8,
}

impl Default for BridgeheadSettings {
    fn default() -> Self {
        Self { inset: 4 }
    }
}

pub struct Bridgehead {
    site: Site,
    inset: u8,
    collect: Entry,
    announce: Interrupt,
    /// The patients who wait.
    memory: Vec<u16>,
}

impl Bridgehead {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let BridgeheadSettings { inset } = settings.parse()?;
        let organization = only(settings, ORGANIZATION)?;
        Ok(Box::new(Self {
            site: Site::new(settings, publisher, BRIDGEHEAD)?,
            inset,
            collect: publisher.routine("collect", Type::Nothing, Type::Int),
            announce: publisher.raises(&format!("{organization}.patient_arrived"), Type::Bytes),
            memory: Vec::new(),
        }))
    }
}

impl Model for Bridgehead {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.site.body.go_to_corner(&self.site.scene, self.inset, cx);
        Ok(())
    }

    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let site = &self.site;
        if entry == site.admit {
            let patient = patient_in(argument)?;
            site.place(patient, Stage::AtBridgehead, cx)?;
            self.memory.push(patient);
            let is_serious = site.scene.patient(patient, cx).is_serious();
            cx.raise(self.announce, ValueRef::Bytes(&[site.body.number, is_serious.into()]));
        } else if entry == self.collect {
            let patient = site.scene.take_next(&mut self.memory, cx);
            if let Some(patient) = patient {
                site.place(patient, Stage::InAmbulance, cx)?;
            }
            cx.reply(ValueRef::Int(patient.map_or(-1, i64::from)));
        }
        update(site.waiting, self.memory.len() as i64, cx);
        Ok(())
    }

    keeps!(memory, |_| Vec::new());
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, default)]
struct HospitalSettings {
    beds: u32,
    treatment: u32,
}

impl Default for HospitalSettings {
    fn default() -> Self {
        Self { beds: 10, treatment: 10 }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Ward {
    queue: Vec<u16>,
    /// Each patient in a bed, with the frames spent there. The earliest comes first.
    in_bed: Vec<(u16, u32)>,
}

pub struct Hospital {
    site: Site,
    treatment: u32,
    beds: Field<i64>,
    occupied: Field<i64>,
    step: Entry,
    memory: Ward,
}

impl Hospital {
    pub fn build(settings: &Settings, publisher: &mut Publisher) -> Built {
        let HospitalSettings { beds, treatment } = settings.parse()?;
        Ok(Box::new(Self {
            site: Site::new(settings, publisher, HOSPITAL)?,
            treatment,
            beds: publisher.field("beds", "", i64::from(beds)),
            occupied: publisher.field("occupied", "", 0),
            step: publisher.cyclic("step", Time::ZERO, FRAME),
            memory: Ward::default(),
        }))
    }
}

impl Model for Hospital {
    fn start(&mut self, cx: &mut Context) -> Result<(), Fault> {
        self.site.body.go_to_corner(&self.site.scene, 0, cx);
        Ok(())
    }

    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        let (site, Ward { queue, in_bed }) = (&self.site, &mut self.memory);
        if entry == site.admit {
            let patient = patient_in(argument)?;
            site.place(patient, Stage::InHospital, cx)?;
            queue.push(patient);
        } else if entry != self.step || in_bed.is_empty() && queue.is_empty() {
            return Ok(());
        } else {
            in_bed.iter_mut().for_each(|(_, frames)| *frames = frames.saturating_add(1));
            let done = in_bed.partition_point(|&(_, frames)| frames >= self.treatment);
            in_bed.drain(..done).try_for_each(|(patient, _)| site.place(patient, Stage::Treated, cx))?;
        }
        while (in_bed.len() as i64) < cx.get(self.beds)
            && let Some(patient) = site.scene.take_next(queue, cx)
        {
            in_bed.push((patient, 0));
        }
        update(self.occupied, in_bed.len() as i64, cx);
        update(site.waiting, queue.len() as i64, cx);
        Ok(())
    }

    keeps!(memory, |_| Ward::default());
}
