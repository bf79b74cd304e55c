//! Who may talk to the console: a page of its own, on this machine, that has the token.

use std::net::IpAddr;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hyper::StatusCode;
use hyper::header::{HOST, HeaderMap, ORIGIN};
use hyper::http::uri::Authority;
use subtle::ConstantTimeEq;

use crate::lock;

/// Past this many in a second, a refusal also costs its connection. The token's holder is never shut out.
const MAX_REFUSALS: u32 = 20;

pub struct Refusal(pub StatusCode, pub String);

pub struct Guard {
    token: String,
    /// When the present second began, and the refusals in it.
    refusals: Mutex<(Instant, u32)>,
}

/// 192 random bits, fit for a URL.
pub fn random_text() -> Result<String, getrandom::Error> {
    let mut bits = [0; 24];
    getrandom::fill(&mut bits)?;
    Ok(BASE64_URL_SAFE_NO_PAD.encode(bits))
}

/// Any port will do, since a tunnel may change it.
fn is_this_machine(host: &[u8]) -> bool {
    Authority::try_from(host).is_ok_and(|host| {
        let address = host.host().trim_matches(['[', ']']).parse::<IpAddr>();
        host.host().eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
    })
}

impl Guard {
    pub fn new(token: String) -> Self {
        Self { token, refusals: Mutex::new((Instant::now(), 0)) }
    }

    /// Keeps out other sites' pages, and sites whose name has been made to point at this machine.
    pub fn check_origin(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let host = headers.get(HOST).map_or(&[][..], |host| host.as_bytes());
        if !is_this_machine(host) {
            return Err(self.refuse(StatusCode::FORBIDDEN, "the console answers to no other host name"));
        }
        match headers
            .get(ORIGIN)
            .is_none_or(|origin| origin.as_bytes().strip_prefix(b"http://") == Some(host))
        {
            true => Ok(()),
            false => Err(self.refuse(StatusCode::FORBIDDEN, "the console answers no page of another origin")),
        }
    }

    pub fn check_token(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let given = headers.get("x-token").map_or(&[][..], |token| token.as_bytes());
        match given.ct_eq(self.token.as_bytes()).into() {
            true => Ok(()),
            false => Err(self.refuse(
                StatusCode::UNAUTHORIZED,
                "the token is wrong or missing; open the whole address that flatsat printed",
            )),
        }
    }

    fn refuse(&self, status: StatusCode, cause: &str) -> Refusal {
        let (since, count) = &mut *lock(&self.refusals);
        if since.elapsed() >= Duration::from_secs(1) {
            (*since, *count) = (Instant::now(), 0);
        }
        *count += 1;
        Refusal(if *count > MAX_REFUSALS { StatusCode::TOO_MANY_REQUESTS } else { status }, cause.into())
    }
}
