//! Runs benches of closures, in one thread or spread over nodes in others.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};

use flatsat_kernel::remote::{Links, Message};
use flatsat_kernel::*;

pub type Outcome = Result<(), Fault>;
pub type Build = Arc<dyn Fn(&mut Publisher) -> Box<dyn Model> + Send + Sync>;

/// A model whose handler is also its start, with `None` for the entry.
struct Closure<F>(F);

impl<F: FnMut(Option<Entry>, ValueRef, &mut Context) -> Outcome + 'static> Model for Closure<F> {
    fn start(&mut self, cx: &mut Context) -> Outcome {
        self.0(None, ValueRef::Nothing, cx)
    }

    fn handle(&mut self, entry: Entry, argument: ValueRef, cx: &mut Context) -> Outcome {
        self.0(Some(entry), argument, cx)
    }
}

pub fn model(
    handler: impl FnMut(Option<Entry>, ValueRef, &mut Context) -> Outcome + 'static,
) -> Box<dyn Model> {
    Box::new(Closure(handler))
}

/// A model that does nothing at its start.
pub fn handler(
    mut handler: impl FnMut(Entry, ValueRef, &mut Context) -> Outcome + 'static,
) -> Box<dyn Model> {
    model(move |entry, argument, cx| entry.map_or(Ok(()), |entry| handler(entry, argument, cx)))
}

pub fn ms(millis: u64) -> Time {
    Time::from_millis(millis)
}

#[derive(Clone, Default)]
pub struct Rig {
    pub setup: Setup,
    pub models: Vec<(String, Build)>,
    pub wiring: Wiring,
    /// Done to the server's kernel before the run.
    pub prepare: Option<fn(&mut Kernel)>,
}

#[derive(Debug, PartialEq)]
pub struct Run {
    pub ending: Ending,
    pub simulated: Time,
    /// `time model value` for each observation.
    pub lines: Vec<String>,
    /// Empty after a failure, when they may be of a later instant.
    pub values: Vec<(String, Value)>,
}

impl Run {
    pub fn failure(&self) -> String {
        let Ending::Failed(failure) = &self.ending else { panic!("{self:?} did not fail") };
        failure.to_string()
    }
}

struct Lines(Rc<RefCell<Vec<String>>>);

impl Observer for Lines {
    fn observe(&mut self, Observation { time, model_name, value, .. }: Observation) -> Outcome {
        self.0.borrow_mut().push(format!("{time} {model_name} {}", value.to_string().trim_matches('"')));
        Ok(())
    }

    fn wants_traces(&self) -> bool {
        true
    }

    fn flush(&mut self, _: Time) -> Outcome {
        Ok(())
    }

    fn close(&mut self, _: Time) -> Outcome {
        Ok(())
    }
}

/// Channels to other threads, with a clock in which each answer takes one round trip and all else no time.
#[derive(Default)]
pub struct Channels {
    pub peers: Vec<(Sender<Message>, Receiver<Message>)>,
    /// By peer, when the answers arrive.
    arrivals: HashMap<usize, VecDeque<usize>>,
    round_trips: Arc<AtomicUsize>,
}

impl Links for Channels {
    fn send(&mut self, peer: usize, message: Message) {
        self.arrivals.entry(peer).or_default().push_back(self.round_trips.load(Ordering::Relaxed) + 1);
        let _ = self.peers[peer].0.send(message);
    }

    fn receive(&mut self, peer: usize) -> Result<Message, Fault> {
        let message = self.peers[peer].1.recv()?;
        if !matches!(message, Message::Act { .. }) {
            let arrival = self.arrivals.entry(peer).or_default().pop_front();
            self.round_trips.fetch_max(arrival.unwrap_or(0), Ordering::Relaxed);
        }
        Ok(message)
    }

    fn poll(&mut self) -> Outcome {
        Ok(())
    }

    fn is_ready(&mut self, _: usize) -> bool {
        false
    }

    fn peers(&self) -> usize {
        self.peers.len()
    }

    fn name(&self, peer: usize) -> String {
        format!("node {peer}")
    }
}

impl Rig {
    pub fn with(
        mut self,
        name: &str,
        build: impl Fn(&mut Publisher) -> Box<dyn Model> + Send + Sync + 'static,
    ) -> Self {
        self.models.push((name.into(), Arc::new(build)));
        self
    }

    pub fn connecting(mut self, from: &str, to: &str) -> Self {
        self.wiring.connections.push(Connection { from: from.into(), to: to.into() });
        self
    }

    pub fn recording(mut self, path: &str) -> Self {
        self.wiring.recorded.push(path.into());
        self
    }

    pub fn units(&self) -> Vec<Unit> {
        let unit = |(name, build): &(String, Build)| {
            let mut publisher = Publisher::new(name, "test", &self.setup);
            let model = build(&mut publisher);
            publisher.finish(model)
        };
        self.models.iter().map(unit).collect()
    }

    pub fn connect(&self) -> Result<Kernel, Refusal> {
        Kernel::connect(self.setup, self.units(), &self.wiring)
    }

    /// Runs with each model on the node given for it, and also counts the server's round trips.
    pub fn run_placed(&self, places: &[Option<usize>], end: Time) -> (Run, usize) {
        self.steer(places, end, |_| {})
    }

    /// The same, after `steer` has had the start of the run in its hands.
    pub fn steer(
        &self,
        places: &[Option<usize>],
        end: Time,
        steer: impl FnOnce(&mut Runner),
    ) -> (Run, usize) {
        let (mut units, mut links) = (self.units(), Channels::default());
        for node in 0..places.iter().flatten().max().map_or(0, |last| last + 1) {
            let here: Vec<_> = (0..units.len()).filter(|&model| places[model] == Some(node)).collect();
            for (index, &model) in (0..).zip(&here) {
                units[model].body = Body::Remote { node, index };
            }
            let rig = Self {
                models: here.iter().map(|&model| self.models[model].clone()).collect(),
                ..self.clone()
            };
            let (down, up) = (channel(), channel());
            links.peers.push((down.0, up.1));
            let server = Channels { peers: vec![(up.0, down.1)], ..Default::default() };
            std::thread::spawn(move || Follower::new(rig.setup, rig.units(), Box::new(server)).serve());
        }
        let (lines, round_trips) = (Rc::default(), links.round_trips.clone());
        let mut kernel = Kernel::connect(self.setup, units, &self.wiring).unwrap();
        self.prepare.inspect(|prepare| prepare(&mut kernel));
        kernel.set_links(Box::new(links));
        kernel.add_observer(Box::new(Lines(Rc::clone(&lines))));
        let mut runner = Driver { end: Some(end), ..Default::default() }.start(&mut kernel, |_| {});
        steer(&mut runner);
        let Pause::Ended(ending) = runner.advance(Time::MAX, None) else { panic!("nothing wakes this run") };
        let Report { ending, simulated, .. } = runner.finish(ending);
        let values =
            kernel.values().filter(|_| kernel.state() == State::Exited).map(|(path, v)| (path, v.to_value()));
        let run = Run { ending, simulated, lines: lines.take(), values: values.collect() };
        (run, round_trips.load(Ordering::Relaxed))
    }

    /// Runs in one thread, all on one node and each on its own, and requires the same result.
    pub fn run(&self, end: Time) -> Run {
        let count = self.models.len();
        let local = self.run_placed(&vec![None; count], end).0;
        assert_eq!(self.run_placed(&vec![Some(0); count], end).0, local, "on one node");
        assert_eq!(
            self.run_placed(&(0..count).map(Some).collect::<Vec<_>>(), end).0,
            local,
            "on a node each"
        );
        local
    }
}
