//! What a running handler can ask of the bench.

use flatsat_core::mil1553::MAX_DATA_WORDS;
use flatsat_kernel::{Context, Level, Type, Value, ValueRef};
use rand::Rng;

use crate::abi;
use crate::bus::{Port, within};
use crate::draft::{Handle, duration};
use crate::instance::Instance;
use crate::place::Place;

impl Instance {
    pub fn act(&mut self, cx: &mut Context, action: i32, id: i32, value: ValueRef) -> Result<(), String> {
        let handle = self.entries.handles.get((id as usize).wrapping_sub(1)).copied();
        match (action, handle, value, &self.bus.port) {
            (abi::DO_LOG, _, ValueRef::Text(text), _) => {
                cx.log(Level::ALL[within::<usize>("the log level", id.into(), 0..=4)?], text);
            }
            (abi::DO_REPLY, ..) => cx.reply(value),
            (abi::DO_ARM, Some(Handle::Timer(timer)), ValueRef::Int(delay), _) => {
                cx.arm(timer, duration(delay)?)
            }
            (abi::DO_DISARM, Some(Handle::Timer(timer)), ..) => cx.disarm(timer),
            (abi::DO_CALL, Some(Handle::Routine(routine, result)), ..) => {
                let returned = match result {
                    Type::Nothing => cx.send(routine, value).map(|()| Value::Nothing),
                    _ => cx.call(routine, value).map(ValueRef::to_value),
                };
                self.result = returned.map_err(|fault| fault.to_string())?;
            }
            (abi::DO_CALL, Some(Handle::Interrupt(interrupt)), ..) => cx.raise(interrupt, value),
            (abi::DO_CALL, Some(Handle::Event(event)), ..) => cx.emit(event),
            (abi::DO_TRANSMIT | abi::DO_LOAD, _, ValueRef::Words(words), _)
                if words.len() > MAX_DATA_WORDS =>
            {
                Err(format!("a message holds at most {MAX_DATA_WORDS} words, not {}", words.len()))?;
            }
            (abi::DO_TRANSMIT, _, ValueRef::Words(words), Port::Terminal(port)) => {
                port.write(cx, within("the subaddress", id.into(), 1..=30)?, words);
            }
            (abi::DO_STATUS, _, _, Port::Terminal(port)) => {
                port.set_conditions(cx, within("the status", id.into(), 0..=0x7FF)?);
            }
            (abi::DO_VECTOR, _, _, Port::Terminal(port)) => {
                port.set_vector_word(cx, within("the vector word", id.into(), 0..=0xFFFF)?);
            }
            (
                abi::DO_LOAD,
                Some(Handle::Message(place)),
                ValueRef::Words(words),
                Port::Controller(port, _),
            ) => {
                port.write(cx, place, words);
            }
            (abi::DO_SEND, Some(Handle::Message(place)), _, Port::Controller(port, on_demand))
                if on_demand[place] =>
            {
                port.send(cx, place);
            }
            _ => Err(misuse(action, id))?,
        }
        Ok(())
    }

    /// Puts what the model asks for in its place, and gives the length.
    pub fn fetch(
        &mut self,
        cx: &Context,
        argument: ValueRef,
        what: i32,
        place: Place,
    ) -> Result<usize, String> {
        let (name, value) = match what {
            abi::GET_ARGUMENT => ("its argument", argument),
            abi::GET_RESULT => ("the result of its call", self.result.view()),
            abi::GET_NOW => ("the time", ValueRef::Int(cx.now().as_nanos() as i64)),
            abi::GET_UNIFORM => ("a random number", ValueRef::Float(self.random.random())),
            abi::GET_NORMAL => ("a random number", ValueRef::Float(self.normal())),
            abi::GET_SUCCEEDED => ("a message's outcome", ValueRef::Bool(self.succeeded)),
            abi::GET_STATUS => ("a status word", ValueRef::Int(self.status.map_or(-1, i64::from))),
            _ => return Err(format!("{what} is nothing that a model can fetch")),
        };
        place.put(value).map_err(|cause| format!("it cannot take {name}: {cause}"))
    }

    /// Box and Muller's transform, with functions that give the same bits on every host.
    fn normal(&mut self) -> f64 {
        let [radius, angle]: [f64; 2] = [self.random.random(), self.random.random()];
        libm::sqrt(-2.0 * libm::log(1.0 - radius)) * libm::cos(std::f64::consts::TAU * angle)
    }
}

fn misuse(action: i32, id: i32) -> String {
    let wanted = match action {
        abi::DO_ARM | abi::DO_DISARM => "a timer",
        abi::DO_CALL => "a routine, interrupt service or event",
        abi::DO_LOAD => "a message",
        abi::DO_SEND => "a message to send on demand",
        abi::DO_TRANSMIT..=abi::DO_VECTOR => return "it has not declared that it is a terminal".into(),
        _ => return format!("action {action} is unknown, or has a value of the wrong type"),
    };
    format!("it used handle {id}, which it did not declare as {wanted}")
}
