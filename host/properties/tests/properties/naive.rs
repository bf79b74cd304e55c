//! The definitions, written out with quantifiers over every tick of a whole trace.
//!
//! Values change and bounds end only at ticks, so a tick stands for all the time up to the next.

/// p, q, r, and the conditions that open and close a scope.
pub type Tick = [bool; 5];

#[derive(Clone, Copy, Debug)]
pub struct Numbers {
    pub times: usize,
    pub span: usize,
    pub from: usize,
    pub to: usize,
    pub tenths: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Answer {
    /// In tenths of a tick.
    pub failed_at: Option<usize>,
    pub is_vacuous: bool,
    pub is_cut_short: bool,
}

pub fn judge(pattern: &str, scope: &str, numbers: Numbers, trace: &[Tick]) -> Answer {
    let last = trace.len() - 1;
    let next_close = |from: usize| (from..=last).find(|&t| trace[t][4]);
    let within = |start: usize, close: Option<usize>| {
        let ticks = &trace[start..close.unwrap_or(last + 1)];
        let (answer, is_met) = interval(pattern, numbers, ticks, close.unwrap_or(last) - start);
        (Answer { failed_at: answer.failed_at.map(|at| at + 10 * start), ..answer }, is_met)
    };
    let answers: Vec<Answer> = match scope {
        "whole" => vec![within(0, None).0],
        "before" => match within(0, next_close(0)) {
            (answer, is_met) if is_met || next_close(0).is_some() => vec![answer],
            _ => vec![],
        },
        "after" => (0..=last).find(|&t| trace[t][3]).map(|start| within(start, None).0).into_iter().collect(),
        _ => {
            let may_open = |t: usize| trace[t][3] && !trace[t][4];
            let is_first = |t: usize| (0..t).all(|u| !may_open(u) || next_close(u) != next_close(t));
            let starts = (0..=last).filter(|&t| may_open(t) && is_first(t));
            let counted = starts.filter(|&t| scope == "until" || next_close(t).is_some());
            counted.map(|t| within(t, next_close(t)).0).collect()
        }
    };
    match answers.iter().find_map(|answer| answer.failed_at) {
        failed_at @ Some(_) => Answer { failed_at, ..Answer::default() },
        None => Answer {
            failed_at: None,
            is_vacuous: answers.iter().all(|answer| answer.is_vacuous),
            is_cut_short: answers.iter().any(|answer| answer.is_cut_short),
        },
    }
}

/// Also says whether the ticks hold a witness that no continuation could undo.
fn interval(pattern: &str, numbers: Numbers, ticks: &[Tick], length: usize) -> (Answer, bool) {
    let Numbers { times, span, from, to, tenths } = numbers;
    let n = ticks.len();
    let [p, q, r] = [0, 1, 2].map(|which| move |t: usize| ticks[t][which]);
    let first = |wanted: &dyn Fn(usize) -> bool| (0..n).find(|&t| wanted(t));
    let some = |wanted: &dyn Fn(usize) -> bool| (0..n).any(wanted);
    let at_end_if = |fails: bool| fails.then_some(length);
    let stretches = |of: bool| {
        let starts = (0..n).filter(move |&t| p(t) == of && (t == 0 || p(t - 1) != of));
        starts.map(move |start| (start, (start..n).find(|&t| p(t) != of)))
    };
    let is_open = |of| stretches(of).any(|(start, end)| end.is_none() && start + span > length);
    let too_long = |of| stretches(of).find(|&(a, b)| b.unwrap_or(length) - a > span).map(|(a, _)| a + span);
    let p_by = |t: usize| (0..=t).any(p);
    let later = |t: usize, wanted: &dyn Fn(usize) -> bool| (t..n).any(wanted);

    let (mut is_tested, mut is_cut_short, mut is_met, mut tenths_more) = (true, false, false, 0);
    let failed_at = match pattern {
        "absence" => first(&p),
        "universality" => first(&|t| !p(t)),
        "existence" => {
            is_met = some(&p);
            at_end_if(!is_met)
        }
        "bounded_existence" => stretches(true).nth(times).map(|(start, _)| start),
        "deadline" => {
            is_met = some(&|t| p(t) && t <= span);
            is_cut_short = !is_met;
            (!is_met && span < n).then_some(span)
        }
        "transient_share" => {
            let (window, needed) = (from..to.min(length), tenths * (to - from));
            is_met = n > 0 && 10 * window.clone().filter(|&t| p(t)).count() >= needed;
            is_cut_short = !is_met;
            let spare = 10 * (to - from) - needed;
            tenths_more = spare % 10;
            window.filter(|&t| !p(t)).nth(spare / 10)
        }
        "steady_share" => {
            is_met = n > 0 && tenths == 0;
            is_cut_short = from >= length && !is_met;
            at_end_if(10 * (from..length).filter(|&t| p(t)).count() < tenths * length.saturating_sub(from))
        }
        "min_duration" => {
            (is_tested, is_cut_short) = (some(&p), is_open(true));
            stretches(true).find_map(|(start, end)| end.filter(|end| end - start < span))
        }
        "max_duration" => {
            (is_tested, is_cut_short) = (some(&p), is_open(true));
            too_long(true)
        }
        "recurrence" => {
            is_cut_short = is_open(false);
            too_long(false)
        }
        "stabilization" => {
            is_cut_short = span >= n;
            first(&|t| t >= span && !p(t))
        }
        "precedence" => {
            let failed_at = first(&|t| q(t) && !p_by(t));
            is_tested = some(&p);
            is_met = is_tested && failed_at.is_none();
            failed_at
        }
        "precedence_of_chain" => {
            is_tested = some(&p) && !some(&|t| q(t) && !p_by(t));
            is_met = is_tested;
            first(&|t| r(t) && (0..=t).any(|u| q(u) && !p_by(u)))
        }
        "precedence_by_chain" => {
            let failed_at = first(&|t| r(t) && !(0..=t).any(|u| q(u) && p_by(u)));
            is_tested = some(&|t| q(t) && p_by(t));
            is_met = is_tested && failed_at.is_none();
            failed_at
        }
        "response" => {
            is_tested = some(&p);
            at_end_if(some(&|t| p(t) && !later(t, &q)))
        }
        "response_by_chain" => {
            is_tested = some(&p);
            at_end_if(some(&|t| p(t) && !later(t, &|u| q(u) && later(u, &r))))
        }
        "response_to_chain" => {
            is_tested = some(&|t| p(t) && later(t, &q));
            at_end_if(some(&|t| p(t) && later(t, &|u| q(u) && !later(u, &r))))
        }
        "bounded_response" => {
            let unanswered = first(&|t| p(t) && !later(t, &|u| q(u) && u <= t + span));
            (is_tested, is_cut_short) = (some(&p), unanswered.is_some());
            unanswered.map(|t| t + span).filter(|&t| t < n)
        }
        "response_invariance" => {
            is_tested = some(&p);
            first(&|t| p_by(t) && !q(t))
        }
        "constrained_response" => {
            is_tested = some(&p);
            let spoilt = first(&|t| r(t) && (0..=t).any(|u| p(u) && !(u..=t).any(q)));
            spoilt.or(at_end_if(some(&|t| p(t) && !later(t, &q))))
        }
        "until" | "weak_until" => {
            is_met = some(&|t| q(t) && (0..t).all(p));
            first(&|t| !p(t) && !(0..=t).any(q)).or(at_end_if(pattern == "until" && !is_met))
        }
        _ => panic!("{pattern} is not defined"),
    };
    let failed_at = failed_at.map(|tick| 10 * tick + tenths_more);
    (Answer { failed_at, is_vacuous: n == 0 || !is_tested, is_cut_short: is_cut_short && n > 0 }, is_met)
}
