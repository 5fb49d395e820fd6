//! The manual. Start with the [`tutorial`].

/// Each page ends with the targets of its links, as file names. The first definition of a link wins, so
/// `manual_links.md` redirects them to these modules.
macro_rules! include_pages {
    ($($(#[$attribute:meta])* $name:ident = $file:literal;)+) => {$(
        $(#[$attribute])*
        #[doc = include_str!("manual_links.md")]
        #[doc = include_str!(concat!("../docs/", $file))]
        pub mod $name {}
    )+};
}

include_pages! {
    tutorial = "tutorial.md";
    diagrams = "diagrams.md";
    errors = "errors.md";
    compiler_errors = "compiler-errors.md";
    state = "state.md";
    lists = "lists.md";
    jobs = "jobs.md";
    dispatchers = "dispatchers.md";
    channels = "channels.md";
    #[cfg(any(feature = "tokio", not(doctest)))]
    tokio = "tokio.md";
    ui = "ui.md";
    browser = "browser.md";
    testing = "testing.md";
    diagnosing = "diagnosing.md";
    from_kotlin = "from-kotlin.md";
    from_rxjava = "from-rxjava.md";
    rxjava_recipes = "rxjava-recipes.md";
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
mod readme {}
