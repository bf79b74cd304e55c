//! `#[derive(Fields)]`. The SDK's `derive_fields!` does the work, so this needs no parser.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

/// Publishes the members marked `#[field]` or `#[input]`, which may have `(unit = "K")`, and reads those
/// marked `#[parameter]` or `#[required]` from the bench file, each under its own name.
#[proc_macro_derive(Fields, attributes(field, input, parameter, required))]
pub fn derive_fields(item: TokenStream) -> TokenStream {
    let mut call: TokenStream = "::flatsat::derive_fields!".parse().expect("this is a path");
    call.extend([TokenTree::from(Group::new(Delimiter::Brace, item))]);
    call
}
