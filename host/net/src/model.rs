//! The network as a kernel model.

use std::path::Path;

use flatsat_bench::{Attachment, Built, SettingError, Settings};
use flatsat_kernel::{
    Context, Description, Entry, Fault, Field, FieldType, Level, Model, Publisher, Random, Timer, ValueRef,
    pack, unpack,
};

use crate::gateway::Gateway;
use crate::jack::Cable;
use crate::news::{LOSS_FIELDS, Loss, News, Reader, Writer};
use crate::settings::{Forward, Layout};
use crate::switch::{self, QUEUE_FRAMES, Switch};
use crate::{NETWORKS, capture};

const MAX_JACKS: usize = 256;

/// What is at the switch's last port.
enum Outside {
    Nothing,
    Gateway(Box<Gateway>),
    Log(Reader),
}

pub struct Network {
    name: String,
    layout: Layout,
    /// By port. The gateway's comes after them.
    cables: Vec<Cable>,
    switch: Switch,
    outside: Outside,
    log: Option<Writer>,
    arrival: Timer,
    /// The gateway acts at fixed times, so that the events of a run do not depend on the host.
    poll: Option<Entry>,
    frames: Field<i64>,
    losses: [Field<i64>; LOSS_FIELDS.len()],
    ports: Vec<Field<i64>>,
}

fn port_field(index: usize) -> String {
    format!("forward.{index}.port")
}

fn count(field: Field<i64>, more: usize, cx: &mut Context) -> i64 {
    let before = cx.get(field);
    cx.set(field, before.saturating_add(more as i64));
    before
}

impl Network {
    pub(crate) fn build(settings: &Settings, attachments: &[Attachment], publisher: &mut Publisher) -> Built {
        let layout = Layout::read(settings)?;
        if attachments.len() > MAX_JACKS {
            return Err(SettingError::new("", format!("a network takes at most {MAX_JACKS} devices")));
        }
        let cables = attachments.iter().map(|attachment| Cable::new(attachment, publisher));
        let cables: Vec<_> = cables.collect::<Result<_, _>>()?;
        let gateway = layout.gateway.map(|subnet| Box::new(Gateway::new(subnet)));
        Ok(Box::new(Self {
            name: publisher.name().into(),
            switch: Switch::new(cables.len() + usize::from(gateway.is_some()), layout.megabits),
            cables,
            log: None,
            arrival: publisher.timer("arrival"),
            poll: gateway.is_some().then(|| publisher.cyclic("poll", layout.poll, layout.poll)),
            outside: gateway.map_or(Outside::Nothing, Outside::Gateway),
            frames: publisher.field("frames", "", 0),
            losses: LOSS_FIELDS.map(|name| publisher.field(name, "", 0)),
            ports: (0..layout.forwards.len())
                .map(|index| publisher.field(&port_field(index), "", 0))
                .collect(),
            layout,
        }))
    }

    /// Whether this model is a network with forwarded ports.
    pub fn forwards(model: &Description) -> bool {
        model.kind == NETWORKS.singular && model.fields.iter().any(|field| field.name == port_field(0))
    }

    /// Listens on the forwarded ports, and gives them as they are bound. What comes from outside is
    /// logged in `folder`. Call it before the clock has moved.
    pub fn open(&mut self, folder: Option<&Path>, cx: &mut Context) -> Result<Vec<Forward>, String> {
        let Outside::Gateway(gateway) = &mut self.outside else { return Ok(Vec::new()) };
        let listen = |(index, forward): (usize, &Forward)| {
            gateway.listen(*forward).map_err(|error| {
                let (name, host) = (&self.name, forward.host);
                format!("networks.{name}.forward.{index}: cannot listen on {host}: {error}")
            })
        };
        let bound: Vec<_> = self.layout.forwards.iter().enumerate().map(listen).collect::<Result<_, _>>()?;
        let ports = News::Ports(bound.iter().map(|forward| forward.host.port()).collect());
        self.begin(folder, vec![ports], cx).map(|()| bound)
    }

    /// Like [`open`](Self::open), but has the log in the folder `from` take the gateway's place.
    pub fn replay(&mut self, from: &Path, folder: Option<&Path>, cx: &mut Context) -> Result<(), String> {
        let mut log = Reader::open(from, &self.name)?;
        let news = log.take(cx.now())?;
        self.outside = Outside::Log(log);
        self.begin(folder, news, cx)
    }

    fn begin(&mut self, folder: Option<&Path>, news: Vec<News>, cx: &mut Context) -> Result<(), String> {
        self.log = folder.map(|folder| Writer::create(folder, &self.name)).transpose()?;
        self.hear(news, cx)
    }

    fn poll(&mut self, cx: &mut Context) -> Result<(), String> {
        let news = match &mut self.outside {
            Outside::Nothing => Vec::new(),
            // It fills half a queue at most, so the host is held back before frames are lost.
            Outside::Gateway(gateway) => {
                gateway.poll(cx.now(), (QUEUE_FRAMES / 2).saturating_sub(self.switch.longest_queue()).max(1))
            }
            Outside::Log(log) => log.take(cx.now())?,
        };
        if news.is_empty() { Ok(()) } else { self.hear(news, cx) }
    }

    fn hear(&mut self, news: Vec<News>, cx: &mut Context) -> Result<(), String> {
        if let Some(log) = &mut self.log {
            log.add(cx.now(), &news)?;
        }
        for news in news {
            match news {
                News::Ports(ports) => {
                    self.ports.iter().zip(ports).for_each(|(&field, port)| cx.set(field, port.into()))
                }
                News::Frame(frame) => self.accept(self.cables.len(), &frame, cx),
                News::Dropped(loss, what) => self.lose(loss, 1, &what, cx),
            }
        }
        Ok(())
    }

    fn accept(&mut self, port: usize, frame: &[u8], cx: &mut Context) {
        let sender = self.cables.get(port).map_or("the gateway", |cable| &cable.path);
        let checked = match switch::check(frame) {
            Ok(checked) => checked,
            Err(what) => return self.lose(Loss::Malformed, 1, &format!("{what}, sent by {sender}"), cx),
        };
        count(self.frames, 1, cx);
        if cx.is_traced() {
            cx.trace(&capture::trace(port, frame));
        }
        let overflows = self.switch.accept(cx.now(), port, &checked);
        if overflows > 0 {
            let what = format!("a frame from {sender}, since {QUEUE_FRAMES} were waiting for its port");
            self.lose(Loss::Overflow, overflows, &what, cx);
        }
        self.schedule(cx);
    }

    fn deliver(&mut self, cx: &mut Context) {
        while let Some((port, frame)) = self.switch.arrival(cx.now()) {
            match (self.cables.get(port), &mut self.outside) {
                (Some(cable), _) => cx.raise(cable.service, ValueRef::Bytes(&frame)),
                (None, Outside::Gateway(gateway)) => gateway.receive(frame, cx.now()),
                (None, _) => {}
            }
        }
        self.schedule(cx);
    }

    fn schedule(&self, cx: &mut Context) {
        if let Some((due, _)) = self.switch.next() {
            cx.arm(self.arrival, due.max(cx.now()) - cx.now());
        }
    }

    /// Only the first loss of each kind is logged.
    fn lose(&self, loss: Loss, number: usize, what: &str, cx: &mut Context) {
        if count(self.losses[loss as usize], number, cx) == 0 {
            let field = LOSS_FIELDS[loss as usize];
            cx.log(Level::Warning, format_args!("dropped {what}; `{field}` counts them all"));
        }
    }
}

impl Model for Network {
    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Result<(), Fault> {
        if Some(entry) == self.poll {
            self.poll(cx).map_err(Fault::new)?;
        } else if entry == self.arrival.entry() {
            self.deliver(cx);
        } else if let Ok(port) = self.cables.binary_search_by_key(&entry, |cable| cable.sent) {
            self.accept(port, <[u8]>::of(argument), cx);
        }
        Ok(())
    }

    fn renew(&mut self, _: Random) -> bool {
        let gateway = self.layout.gateway.map(|subnet| Box::new(Gateway::new(subnet)));
        self.switch = Switch::new(self.cables.len() + usize::from(gateway.is_some()), self.layout.megabits);
        (self.outside, self.log) = (gateway.map_or(Outside::Nothing, Outside::Gateway), None);
        true
    }

    fn store(&mut self) -> Result<Vec<u8>, Fault> {
        match self.outside {
            Outside::Nothing => pack(&self.switch),
            _ => Err(Fault::new("it has a gateway, whose flows lead out of the bench")),
        }
    }

    fn restore(&mut self, state: &[u8]) -> Result<(), Fault> {
        let stored: Switch = unpack(state)?;
        if !stored.is_like(&self.switch) {
            return Err(Fault::new("its stored state is of another network"));
        }
        self.switch = stored;
        Ok(())
    }
}
