//! What each call of the service does.

use std::path::PathBuf;
use std::sync::mpsc::{SyncSender, TrySendError};
use std::sync::{Arc, OnceLock};

use flatsat_expr::Condition;
use flatsat_kernel::{Ending, FieldRef, Rejection, Speed, Time, Value, Waker, is_name};
use flatsat_proto::control::control_server::Control;
use flatsat_proto::control::goal::Limit;
use flatsat_proto::control::stimulus::Text;
use flatsat_proto::control::{
    self as proto, Assignment, Done, Empty, Name, Outcome, Paths, Samples, Traffic,
};
use tokio::sync::oneshot;
use tonic::{Request, Response, Status};

use super::desk::{Desk, Goal, Job, Mode, Remains, Reply, Until};
use super::outbox::Stream;
use super::wire::{self, failed, rejected};
use crate::RESTORED;

const MAX_PATHS: usize = 10_000;
/// The most that one Read gives.
const MAX_READ_BYTES: usize = 64 << 20;
/// What a run's folder may get later.
const RESERVED: [&str; 2] = ["summary.json", RESTORED];

type Answer<T> = Result<Response<T>, Status>;

#[derive(Clone)]
pub struct Calls {
    pub jobs: SyncSender<Job>,
    pub run: Arc<Run>,
}

/// What clients know of the run without asking it.
#[derive(Default)]
pub struct Run {
    /// Set before the run first looks for jobs.
    pub waker: OnceLock<Waker>,
    pub remains: OnceLock<Remains>,
}

impl Run {
    fn wake(&self) {
        self.waker.get().into_iter().for_each(Waker::wake);
    }
}

/// Wakes the run when a call is over, so that it notices a client who no longer waits.
pub struct Farewell(Arc<Run>);

impl Drop for Farewell {
    fn drop(&mut self) {
        self.0.wake();
    }
}

impl Calls {
    pub(super) async fn end_as(&self, ending: Ending) -> Answer<proto::Status> {
        self.steer(Request::new(ending), |desk, ending| {
            desk.switch(Mode::Over(ending), Outcome::Superseded);
            desk.session.runner.kernel.position().map(drop).map_err(failed)
        })
        .await
    }

    /// Has the run's thread do the job, and waits for its reply.
    async fn post<T: Send + 'static>(
        &self,
        job: impl FnOnce(&mut Desk, Reply<T>) + Send + 'static,
    ) -> Answer<T> {
        let (reply, answer) = oneshot::channel();
        if let Err(TrySendError::Full(_)) = self.jobs.try_send(Box::new(|desk| job(desk, reply))) {
            return Err(Status::resource_exhausted("too many calls are waiting"));
        }
        self.run.wake();
        answer.await.map_err(|_| Status::unavailable("the run is over"))?.map(Response::new)
    }

    pub async fn ask<R: Send + 'static, T: Send + 'static>(
        &self,
        request: Request<R>,
        job: impl FnOnce(&mut Desk, R) -> Result<T, Status> + Send + 'static,
    ) -> Answer<T> {
        let request = request.into_inner();
        self.post(|desk, reply| drop(reply.send(job(desk, request)))).await
    }

    async fn command<R: Send + 'static>(
        &self,
        request: Request<R>,
        job: fn(&mut Desk, R) -> Result<Value, Status>,
    ) -> Answer<Done> {
        self.ask(request, move |desk, request| {
            let reply = Some(wire::encode(job(desk, request)?.view()));
            Ok(Done { time: desk.session.now().as_nanos(), reply })
        })
        .await
    }

    async fn steer<R: Send + 'static>(
        &self,
        request: Request<R>,
        job: fn(&mut Desk, R) -> Result<(), Status>,
    ) -> Answer<proto::Status> {
        self.ask(request, move |desk, request| job(desk, request).and_then(|()| desk.status())).await
    }

    async fn pursue<R: Send + 'static>(
        &self,
        request: Request<R>,
        goal: fn(&Desk, R) -> Result<Goal, Status>,
    ) -> Answer<proto::Status> {
        let (request, _farewell) = (request.into_inner(), Farewell(self.run.clone()));
        self.post(move |desk, reply| match desk.check_not_debugged().and_then(|()| goal(desk, request)) {
            Ok(goal) => desk.switch(Mode::Pursuing(goal, reply), Outcome::Superseded),
            Err(status) => drop(reply.send(Err(status))),
        })
        .await
    }
}

fn field(desk: &Desk, path: &str) -> Result<FieldRef, Status> {
    desk.session.field(short(path)?).map_err(Status::not_found)
}

/// Errors quote names, and have to fit in a header.
fn short(name: &str) -> Result<&str, Status> {
    (name.len() <= 1024)
        .then_some(name)
        .ok_or_else(|| Status::invalid_argument("a name has at most 1024 bytes"))
}

/// A cause that may quote any part of a stimulus.
fn clipped(mut cause: String) -> String {
    cause.truncate(cause.floor_char_boundary(1024));
    cause
}

fn fields(desk: &Desk, Paths { paths }: Paths) -> Result<Vec<FieldRef>, Status> {
    if paths.len() > MAX_PATHS {
        return Err(Status::resource_exhausted(format!("a call names at most {MAX_PATHS} fields")));
    }
    paths.iter().map(|path| field(desk, path)).collect()
}

fn values(desk: &mut Desk, paths: Paths) -> Result<Vec<proto::Value>, Status> {
    let mut room = MAX_READ_BYTES;
    let values = fields(desk, paths)?.into_iter().map(|field| {
        let value = desk.session.get(field).map_err(failed)?;
        let too_much = || Status::resource_exhausted("one call reads at most 64 MiB");
        room = room.checked_sub(value.bytes()).ok_or_else(too_much)?;
        Ok(wire::encode(value))
    });
    values.collect()
}

fn state_file(desk: &Desk, name: &str) -> Result<PathBuf, Status> {
    desk.check_not_debugged()?;
    // A restore starts numbered recordings.
    let is_recording = [".c10", ".csv"].iter().any(|ending| name.to_lowercase().ends_with(ending));
    if !short(name)?.split('.').all(is_name)
        || is_recording
        || RESERVED.iter().any(|taken| taken.eq_ignore_ascii_case(name))
    {
        return Err(Status::invalid_argument(format!(
            "{name:?} cannot name a state: give a file's name without a folder, such as noon.state"
        )));
    }
    let folder = desk.session.folder();
    Ok(folder.ok_or_else(|| Status::failed_precondition("the run has no folder; give it --out"))?.join(name))
}

#[tonic::async_trait]
impl Control for Calls {
    type SubscribeStream = Stream<Samples>;
    type SubscribeTrafficStream = Stream<Traffic>;

    async fn list(&self, request: Request<Empty>) -> Answer<proto::Shop> {
        self.ask(request, |desk, _| Ok(wire::shop(desk.session.kernel()))).await
    }

    async fn read(&self, request: Request<Paths>) -> Answer<proto::Values> {
        self.ask(request, |desk, paths| {
            let values = values(desk, paths)?;
            Ok(proto::Values { time: desk.session.now().as_nanos(), values })
        })
        .await
    }

    async fn write(&self, request: Request<Assignment>) -> Answer<Done> {
        self.command(request, |desk, Assignment { path, value }| {
            desk.session.write(field(desk, &path)?, wire::decode(value)?.view()).map_err(rejected)?;
            Ok(Value::Nothing)
        })
        .await
    }

    async fn force(&self, request: Request<Assignment>) -> Answer<Done> {
        self.command(request, |desk, Assignment { path, value }| {
            desk.session.force(field(desk, &path)?, wire::decode(value)?.view()).map_err(rejected)?;
            Ok(Value::Nothing)
        })
        .await
    }

    async fn release(&self, request: Request<Name>) -> Answer<Done> {
        self.command(request, |desk, Name { name }| {
            desk.session.release(field(desk, &name)?).map(|()| Value::Nothing).map_err(rejected)
        })
        .await
    }

    async fn call(&self, request: Request<Assignment>) -> Answer<Done> {
        self.command(request, |desk, Assignment { path, value }| {
            let callable = desk.session.callable(short(&path)?).map_err(Status::not_found)?;
            desk.session.call(&callable, wire::decode(value)?.view()).map_err(rejected)
        })
        .await
    }

    async fn emit(&self, request: Request<Name>) -> Answer<Done> {
        self.command(request, |desk, Name { name }| {
            desk.session.kernel().event(short(&name)?).map_err(Status::not_found)?;
            desk.session.emit(&name).map(|()| Value::Nothing).map_err(rejected)
        })
        .await
    }

    async fn inject(&self, request: Request<proto::Stimulus>) -> Answer<Done> {
        self.command(request, |desk, proto::Stimulus { text }| {
            let stimulus = match text {
                Some(Text::Toml(text)) => flatsat_stimuli::from_toml(&text),
                Some(Text::Json(text)) => flatsat_stimuli::from_json(&text),
                None => Err("give the stimulus as TOML or as JSON".into()),
            };
            match desk.session.inject(&stimulus.map_err(|cause| Status::invalid_argument(clipped(cause)))?) {
                Ok(name) => Ok(Value::Text(name)),
                Err(Rejection::Refused(cause)) => Err(Status::failed_precondition(clipped(cause))),
                Err(Rejection::Failed(failure)) => Err(failed(failure)),
            }
        })
        .await
    }

    async fn get_status(&self, request: Request<Empty>) -> Answer<proto::Status> {
        self.steer(request, |_, _| Ok(())).await
    }

    async fn look(&self, request: Request<proto::Glance>) -> Answer<proto::View> {
        self.ask(request, |desk, proto::Glance { paths, log_after }| {
            desk.session.runner.kernel.wait_for_nodes().map_err(failed)?;
            Ok(proto::View {
                values: values(desk, Paths { paths })?,
                ..desk.view(log_after, desk.session.ending())
            })
        })
        .await
    }

    async fn hold(&self, request: Request<Empty>) -> Answer<proto::Status> {
        self.steer(request, |desk, _| {
            desk.check_not_debugged()?;
            desk.session.check_simulated("be held").map_err(rejected)?;
            desk.session.runner.kernel.position().map_err(failed)?;
            desk.switch(Mode::Held, Outcome::Superseded);
            Ok(())
        })
        .await
    }

    async fn resume(&self, request: Request<Empty>) -> Answer<proto::Status> {
        self.steer(request, |desk, _| {
            desk.check_not_debugged()?;
            desk.switch(Mode::Running, Outcome::Superseded);
            Ok(())
        })
        .await
    }

    async fn step(&self, request: Request<proto::Steps>) -> Answer<proto::Status> {
        self.pursue(request, |desk, steps| {
            desk.session.check_simulated("be stepped").map_err(rejected)?;
            Ok(Goal { time: Time::MAX, until: Until::Instants(steps.instants.max(1)) })
        })
        .await
    }

    async fn run_until(&self, request: Request<proto::Goal>) -> Answer<proto::Status> {
        self.pursue(request, |desk, proto::Goal { limit, condition }| {
            let time = match limit {
                Some(Limit::Time(time)) => Time::from_nanos(time),
                Some(Limit::Duration(duration)) => desk.session.now() + Time::from_nanos(duration),
                None => Time::MAX,
            };
            let until = match condition.as_str() {
                "" => Until::Time,
                text => Condition::new(text, desk.session.kernel())
                    .map(Until::Condition)
                    .map_err(|error| Status::invalid_argument(error.to_string()))?,
            };
            Ok(Goal { time, until })
        })
        .await
    }

    async fn set_speed(&self, request: Request<proto::Speed>) -> Answer<proto::Status> {
        self.steer(request, |desk, speed| {
            let speed = speed.factor.map_or(Ok(Speed::Max), |factor| format!("{factor:?}").parse());
            desk.session.set_speed(speed.map_err(Status::invalid_argument)?).map_err(rejected)
        })
        .await
    }

    async fn store(&self, request: Request<Name>) -> Answer<proto::Status> {
        self.steer(request, |desk, Name { name }| {
            let file = state_file(desk, &name)?;
            if file.exists() {
                return Err(Status::failed_precondition(format!("{name} exists, and is not overwritten")));
            }
            desk.session.store(&file).map_err(rejected)
        })
        .await
    }

    async fn restore(&self, request: Request<Name>) -> Answer<proto::Status> {
        self.steer(request, |desk, Name { name }| {
            desk.session.restore(&state_file(desk, &name)?).map_err(rejected)?;
            desk.give_up_goal();
            Ok(())
        })
        .await
    }

    async fn end(&self, _: Request<Empty>) -> Answer<proto::Status> {
        self.end_as(Ending::Stopped("a client".into())).await
    }

    async fn subscribe(&self, request: Request<Paths>) -> Answer<Stream<Samples>> {
        let farewell = Farewell(self.run.clone());
        self.ask(request, |desk, paths| {
            let fields = fields(desk, paths)?;
            Ok(desk.feeds.fields(desk.session.runner.kernel, fields)?.with(farewell))
        })
        .await
    }

    async fn subscribe_traffic(&self, request: Request<Empty>) -> Answer<Stream<Traffic>> {
        let farewell = Farewell(self.run.clone());
        self.ask(request, |desk, _| Ok(desk.feeds.traffic(desk.session.runner.kernel)?.with(farewell))).await
    }
}
