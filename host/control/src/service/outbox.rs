//! What waits for one subscriber: the run adds to it and never waits, and the network takes from it.

use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use flatsat_kernel::Time;
use flatsat_proto::control::{Samples, Traffic};

use super::calls::Farewell;

/// A message is full at this size, which is well below the 4 MiB that gRPC clients accept by default.
const MESSAGE_BYTES: usize = 256 << 10;
/// When this many are full, further items are only counted.
const MAX_MESSAGES: usize = 128;

pub trait Message: Default {
    /// Its `time` and `missed`.
    fn marks(&mut self) -> (&mut u64, &mut u64);
}

impl Message for Samples {
    fn marks(&mut self) -> (&mut u64, &mut u64) {
        (&mut self.time, &mut self.missed)
    }
}

impl Message for Traffic {
    fn marks(&mut self) -> (&mut u64, &mut u64) {
        (&mut self.time, &mut self.missed)
    }
}

#[derive(Default)]
struct Queue<M> {
    /// Each with its size. Only the last may not be full.
    messages: VecDeque<(M, usize)>,
    reader: Option<Waker>,
    /// The time of the latest mark, unless something was added since.
    marked: Option<Time>,
    /// Whether the last message is to be sent though it is not full.
    is_due: bool,
    is_closed: bool,
}

/// The run's end. Dropping it ends the stream, after what waits.
pub struct Outbox<M>(Arc<Mutex<Queue<M>>>);

/// The network's end.
pub struct Stream<M> {
    queue: Arc<Mutex<Queue<M>>>,
    _farewell: Option<Farewell>,
}

impl<M> Stream<M> {
    pub fn with(self, farewell: Farewell) -> Self {
        Self { _farewell: Some(farewell), ..self }
    }
}

fn lock<M>(queue: &Mutex<Queue<M>>) -> MutexGuard<'_, Queue<M>> {
    queue.lock().unwrap_or_else(PoisonError::into_inner)
}

fn wake_reader<M>(mut queue: MutexGuard<Queue<M>>) {
    let reader = queue.reader.take();
    drop(queue);
    reader.into_iter().for_each(Waker::wake);
}

impl<M: Message> Outbox<M> {
    pub fn open() -> (Self, Stream<M>) {
        let queue = Arc::<Mutex<_>>::default();
        (Self(queue.clone()), Stream { queue, _farewell: None })
    }

    pub fn is_read(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }

    /// `add` puts one item in a message, and gives the memory that this takes.
    pub fn push(&self, time: Time, add: impl FnOnce(&mut M) -> usize) {
        let mut queue = lock(&self.0);
        queue.marked = None;
        let messages = &mut queue.messages;
        if messages.len() < MAX_MESSAGES && messages.back().is_none_or(|(_, size)| *size >= MESSAGE_BYTES) {
            messages.push_back(Default::default());
        }
        let Some((message, size)) = messages.back_mut() else { return };
        *message.marks().0 = time.as_nanos();
        if *size >= MESSAGE_BYTES {
            *message.marks().1 += 1;
            return;
        }
        *size += add(message);
        if *size >= MESSAGE_BYTES {
            wake_reader(queue);
        }
    }

    /// Says that everything before `now` has been pushed, and has it sent.
    pub fn mark(&self, now: Time) {
        let mut queue = lock(&self.0);
        if queue.marked.replace(now) != Some(now) {
            queue.is_due = true;
            match queue.messages.back_mut() {
                Some((message, _)) => *message.marks().0 = now.as_nanos(),
                None => {
                    let mut message = M::default();
                    *message.marks().0 = now.as_nanos();
                    queue.messages.push_back((message, 0));
                }
            }
            wake_reader(queue);
        }
    }
}

impl<M> Drop for Outbox<M> {
    fn drop(&mut self) {
        let mut queue = lock(&self.0);
        queue.is_closed = true;
        wake_reader(queue);
    }
}

impl<M> tokio_stream::Stream for Stream<M> {
    type Item = Result<M, tonic::Status>;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context) -> Poll<Option<Self::Item>> {
        let mut queue = lock(&self.queue);
        // Taking a message that is still being filled would have both threads contend for the lock.
        let is_due = queue.is_due || queue.is_closed;
        match queue.messages.pop_front_if(|(_, size)| is_due || *size >= MESSAGE_BYTES) {
            Some((message, _)) => {
                queue.is_due &= !queue.messages.is_empty();
                Poll::Ready(Some(Ok(message)))
            }
            None if queue.is_closed => Poll::Ready(None),
            None => {
                queue.reader = Some(context.waker().clone());
                Poll::Pending
            }
        }
    }
}
