//! gdb's `monitor` commands.

use flatsat_leon3::Task;

use crate::breaks::KEPT_MESSAGES;
use crate::debuggee::Debuggee;

const HELP: &str = "\
time                                      the bench's time
field PATH                                one field
fields [TEXT]                             all fields, or those whose paths hold TEXT
tasks                                     the operating system's tasks and their stacks
bus [COUNT]                               the latest bus messages (10)
break bus error                           stop at a message with any error
break bus no-response [TERMINAL]          stop when a terminal does not answer
break bus terminal TERMINAL [SUBADDRESS]  stop at a message to or from a terminal
break when CONDITION                      stop when a condition on fields turns true
breaks                                    list these breaks
delete [NUMBER]                           delete one of them, or all
reset                                     reset the board, and stay at the entry point
allow-stops                               let gdb stop a bench that is armed or has real hardware";
const SHOWN_MESSAGES: usize = 10;

fn first_word(text: &str) -> (&str, &str) {
    text.trim().split_once(char::is_whitespace).map_or((text.trim(), ""), |(word, rest)| (word, rest.trim()))
}

fn or_else(lines: Vec<String>, nothing: &str) -> String {
    if lines.is_empty() { nothing.into() } else { lines.join("\n") }
}

/// Gives the answer, or why there is none.
pub fn obey(debuggee: &mut Debuggee, command: &str) -> Result<String, String> {
    // Before the breaks are borrowed, since what nodes still owe passes through them.
    debuggee.session.kernel_mut().wait_for_nodes().map_err(|failure| failure.cause)?;
    let (breaks, kernel) = (debuggee.breaks.clone(), debuggee.session.kernel_mut());
    match first_word(command) {
        ("" | "help", _) => Ok(HELP.into()),
        ("time", "") => Ok(format!("{:.9} s", kernel.now().as_secs_f64())),
        ("field", path) => {
            let field = kernel.field(path)?;
            Ok(format!("{path} = {}", kernel.get(field).map_err(|failure| failure.cause)?))
        }
        ("fields", text) => {
            let chosen = kernel.values().filter(|(path, _)| path.contains(text));
            Ok(or_else(chosen.map(|(path, value)| format!("{path} = {value}")).collect(), "No such field."))
        }
        ("tasks", "") => Ok(or_else(debuggee.tasks()?.iter().map(show_task).collect(), "No task yet.")),
        ("bus", count) => {
            let count = if count.is_empty() { Ok(SHOWN_MESSAGES) } else { count.parse() };
            let count = count.map_err(|_| format!("give a number; the last {KEPT_MESSAGES} are kept"))?;
            Ok(or_else(breaks.borrow().recent(count, kernel), "No message yet."))
        }
        ("break", what) => {
            debuggee.check_may_stop()?;
            let kernel = debuggee.session.kernel_mut();
            match first_word(what) {
                ("bus", filter) => breaks.borrow_mut().add_for_bus(filter, kernel),
                ("when", condition) => breaks.borrow_mut().add_for_fields(condition, kernel),
                _ => Err("write `break bus ...` or `break when CONDITION`; see `monitor help`".into()),
            }
        }
        ("breaks", "") => Ok(or_else(breaks.borrow().list(), "No bench breaks.")),
        ("delete", "") => {
            breaks.borrow_mut().clear(kernel);
            Ok("Deleted all bench breaks.".into())
        }
        ("delete", number) => match number.parse().is_ok_and(|number| breaks.borrow_mut().delete(number)) {
            true => Ok(format!("Deleted bench break {number}.")),
            false => Err(format!("there is no bench break {number}")),
        },
        ("reset", "") => debuggee.reset().map(|()| {
            "The board is reset, and stopped at the entry point. Now type `maintenance flush register-cache`.".into()
        }),
        ("allow-stops", "") => Ok(match debuggee.allow_stops() {
            Some(meaning) => format!(
                "{meaning}\nThe bench is now stopped. `maintenance flush register-cache` shows where."
            ),
            None => "Stops are allowed already.".into(),
        }),
        _ => Err(format!("{command:?} is no command; see `monitor help`")),
    }
}

fn show_task(task: &Task) -> String {
    let known = |number: Option<u64>| number.map_or("?".into(), |number| number.to_string());
    format!(
        "{:#010x}  {:<16}  priority {:>3}  stack {:>6} of {:>6} bytes  {}",
        task.id,
        task.name,
        known(task.priority),
        known(task.stack_used.map(u64::from)),
        task.stack.len(),
        task.state
    )
}
