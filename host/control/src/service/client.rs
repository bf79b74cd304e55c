//! The service's calls for a client in the same process, which needs no port.

use flatsat_kernel::Ending;
use flatsat_proto::control::control_server::Control;
use flatsat_proto::control::{
    Assignment, Done, Empty, Glance, Goal, Name, Paths, Shop, Speed, Status, Steps, Stimulus, Values, View,
};
use tonic::{Request, Response};

use super::calls::Calls;
use super::desk::Remains;
use crate::Session;

/// Each call is that of `control.proto`, and blocks until the run has answered or is over. An error is its message.
#[derive(Clone)]
pub struct Client(pub(super) Calls);

fn wait<T>(call: impl Future<Output = Result<Response<T>, tonic::Status>>) -> Result<T, String> {
    pollster::block_on(call).map(Response::into_inner).map_err(|status| status.message().into())
}

macro_rules! calls {
    ($($name:ident($($request:ty)?) -> $answer:ty;)*) => { $(calls!(@one $name $answer $(, $request)?);)* };
    (@one $name:ident $answer:ty) => {
        pub fn $name(&self) -> Result<$answer, String> {
            wait(self.0.$name(Request::new(Empty {})))
        }
    };
    (@one $name:ident $answer:ty, $request:ty) => {
        pub fn $name(&self, request: $request) -> Result<$answer, String> {
            wait(self.0.$name(Request::new(request)))
        }
    };
}

impl Client {
    calls! {
        list() -> Shop;
        read(Paths) -> Values;
        look(Glance) -> View;
        write(Assignment) -> Done;
        force(Assignment) -> Done;
        release(Name) -> Done;
        call(Assignment) -> Done;
        inject(Stimulus) -> Done;
        get_status() -> Status;
        hold() -> Status;
        resume() -> Status;
        step(Steps) -> Status;
        run_until(Goal) -> Status;
        set_speed(Speed) -> Status;
        store(Name) -> Status;
        restore(Name) -> Status;
    }

    /// Unlike a test's end, a person's says nothing of whether the run has gone far enough to be judged.
    pub fn abandon(&self) -> Result<Status, String> {
        wait(self.0.end_as(Ending::Abandoned("the operator".into())))
    }

    /// Has the run's thread look at the bench between two instants. Nothing is logged, so `look` may only read.
    pub fn inspect<T: Send + 'static>(
        &self,
        look: impl FnOnce(&mut Session) -> T + Send + 'static,
    ) -> Result<T, String> {
        wait(self.0.ask(Request::new(()), |desk, ()| Ok(look(desk.session))))
    }

    /// Once the run is over: how it ended, with all the lines that were kept, and the last values of these fields.
    pub fn last_view(&self, paths: &[String]) -> Option<View> {
        let Remains { view, values } = self.0.run.remains.get()?;
        let values: Option<_> = paths.iter().map(|path| values.get(path).cloned()).collect();
        Some(View { values: values.unwrap_or_default(), ..view.clone() })
    }
}
