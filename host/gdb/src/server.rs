//! The port, and the loop that takes turns between it and the bench.

use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::sync::mpsc::{self, RecvTimeoutError};

use flatsat_bench::Plan;
use flatsat_control::{Seat, Session};
use flatsat_kernel::{Ending, Pause};

use crate::client::{Client, Parting};
use crate::debuggee::Debuggee;
use crate::link::GLANCE;

const PROCESSOR_KIND: &str = "leon3";

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    pub address: &'a str,
    /// The model to debug; without one, the bench's only processor.
    pub processor: Option<&'a str>,
    /// Whether every model runs in this process, wherever the plan places it.
    pub is_local: bool,
    /// Whether a bench that is armed, or has real hardware, may be stopped from the start.
    pub allows_stops: bool,
    /// Whether the program is meant to exit, so that any other end of the run is no success.
    pub awaits_exit: bool,
}

/// A bound address, at which gdb is not answered yet.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    processor: String,
    is_armed: bool,
    allows_stops: bool,
    awaits_exit: bool,
    say: fn(&str),
}

impl Server {
    /// `say` tells the user a line.
    pub fn bind(options: Options, plan: &Plan, say: fn(&str)) -> Result<Self, String> {
        let Options { address, processor, is_local, allows_stops, awaits_exit } = options;
        let (listener, address) =
            listen(address).map_err(|error| format!("cannot serve gdb on {address}: {error}"))?;
        let processor = choose(plan, processor, is_local)?;
        Ok(Self { listener, address, processor, is_armed: plan.site.armed, allows_stops, awaits_exit, say })
    }

    /// Drives the run to its end, for one gdb after another.
    pub fn serve(self, session: &mut dyn Seat) -> Ending {
        let (waker, (_ticks_while_held, dropped)) = (session.waker(), mpsc::channel::<()>());
        std::thread::spawn(move || {
            while dropped.recv_timeout(GLANCE) == Err(RecvTimeoutError::Timeout) {
                waker.wake();
            }
        });
        let hazard = self.hazard(session);
        if let Some(hazard) = &hazard {
            (self.say)(&format!("warning: {hazard}"));
        }
        let hazard = hazard.filter(|_| !self.allows_stops);
        let mut debuggee = match Debuggee::new(session, &self.processor, hazard, self.say) {
            Ok(debuggee) => debuggee,
            Err(cause) => return Ending::Failed(session.abort(cause)),
        };
        debuggee.halt();
        (self.say)(&match debuggee.check_may_stop() {
            Ok(()) => format!("gdb on {} for {}, which waits for it", self.address, self.processor),
            Err(refusal) => format!("gdb on {} for {}, which runs: {refusal}", self.address, self.processor),
        });
        let mut client = None;
        let ending = loop {
            if let Err(ending) = self.take_turn(&mut debuggee, &mut client) {
                break ending;
            }
        };
        if let Some(client) = client {
            client.report_end(&mut debuggee, &ending, self.awaits_exit);
        }
        // What is stored or run from here on must not find the processor stopped.
        debuggee.set_free();
        ending
    }

    fn take_turn<'s, 'k>(
        &self,
        debuggee: &mut Debuggee<'s, 'k>,
        client: &mut Option<Client<'s, 'k>>,
    ) -> Result<(), Ending> {
        let pause = match (debuggee.is_halted(), &client) {
            (false, _) => debuggee.advance(),
            // The wait is at the socket instead.
            (true, Some(_)) => debuggee.session.attend(),
            (true, None) => debuggee.session.hold(),
        };
        if let Pause::Ended(ending) = pause {
            return Err(ending);
        }
        self.converse(debuggee, client)?;
        self.admit(debuggee, client);
        let is_halted = debuggee.is_halted();
        debuggee.session.give_turn(is_halted)
    }

    fn converse<'s, 'k>(
        &self,
        debuggee: &mut Debuggee<'s, 'k>,
        client: &mut Option<Client<'s, 'k>>,
    ) -> Result<(), Ending> {
        let news = match client.take().map(|client| client.converse(debuggee)) {
            None | Some(Err(Parting::NeverSpoke)) => return Ok(()),
            Some(Ok(same)) => {
                *client = Some(same);
                return Ok(());
            }
            Some(Err(Parting::Killed)) => return Err(Ending::Abandoned("gdb".into())),
            Some(Err(Parting::Detached)) => "gdb has detached".into(),
            Some(Err(Parting::Vanished)) => "warning: gdb has gone without detaching".into(),
            Some(Err(Parting::Dropped(cause))) => {
                format!("warning: dropped the client on gdb's port: {cause}")
            }
        };
        debuggee.set_free();
        (self.say)(&format!("{news}; the run goes on, and gdb can attach at {}", self.address));
        Ok(())
    }

    fn admit<'s, 'k>(&self, debuggee: &mut Debuggee<'s, 'k>, client: &mut Option<Client<'s, 'k>>) {
        // A client that has said nothing yet is heard out first, and the next one stays in the queue.
        if client.as_mut().is_some_and(|client| !client.has_spoken()) {
            return;
        }
        let Ok((stream, peer)) = self.listener.accept() else { return };
        if let Err(stranger) = flatsat_loopback::admit(stream.local_addr(), Ok(peer)) {
            return (self.say)(&format!("warning: gdb's port refused {stranger}"));
        }
        if client.is_some() {
            return (self.say)(&format!("warning: refused a second gdb from {peer}: one is attached"));
        }
        match Client::new(stream, debuggee) {
            Ok(new) => *client = Some(new),
            Err(cause) => (self.say)(&format!("warning: cannot serve gdb from {peer}: {cause}")),
        }
    }

    /// What a stop would mean, if more than that time stands still.
    fn hazard(&self, session: &Session) -> Option<String> {
        let kernel = session.kernel();
        let real = kernel.shop().iter().find(|model| model.reaches_hardware);
        let reason = match real {
            Some(model) => format!("model {} reaches real hardware", model.name),
            None if self.is_armed => "the bench is armed".into(),
            None => return None,
        };
        Some(format!(
            "{reason}. A stop halts only the simulation: armed outputs stay as they are, with no model \
             minding them, and real units go on. What they send meanwhile is late or lost, which may fail the run."
        ))
    }
}

fn listen(address: &str) -> io::Result<(TcpListener, SocketAddr)> {
    let port = address.strip_prefix(':').unwrap_or(address).parse::<u16>();
    let addresses: Vec<_> = match port {
        Ok(port) => vec![([127, 0, 0, 1], port).into()],
        Err(_) => address.to_socket_addrs()?.collect(),
    };
    if let Some(open) = addresses.iter().find(|address| !address.ip().is_loopback()) {
        return Err(io::Error::other(format!(
            "gdb's protocol has no authentication, so it is served on loopback only; use 127.0.0.1:{0}, and \
             from another machine a tunnel: ssh -L {0}:127.0.0.1:{0} HOST",
            open.port()
        )));
    }
    let listener = TcpListener::bind(addresses.as_slice())?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    Ok((listener, address))
}

fn choose(plan: &Plan, wanted: Option<&str>, is_local: bool) -> Result<String, String> {
    let mut processors: Vec<_> = plan.models.iter().filter(|model| model.kind == PROCESSOR_KIND).collect();
    let names = processors.iter().map(|model| model.name.as_str()).collect::<Vec<_>>().join(", ");
    processors.retain(|model| wanted.is_none_or(|name| name == model.name));
    let model = match (processors.as_slice(), wanted) {
        ([only], _) => only,
        _ if names.is_empty() => return Err(format!("gdb needs a model of the kind {PROCESSOR_KIND}")),
        (_, Some(name)) => return Err(format!("{name} is no processor; the bench has {names}")),
        (_, None) => return Err(format!("choose one of the processors {names} with --gdb-model")),
    };
    if model.absent {
        return Err(format!("{} is absent at the start, so gdb cannot debug it", model.name));
    }
    if let Some(node) = model.at.as_ref().filter(|_| !is_local) {
        return Err(format!(
            "{0} is on the node {node}, and gdb reaches only the server's models; add --local, or take `at` \
             out of models.{0}: placement changes no result",
            model.name
        ));
    }
    Ok(model.name.clone())
}
