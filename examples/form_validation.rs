//! A sign-up form that checks its fields as they are typed. In RxJava:
//!
//! ```java
//! Observable<Optional<Boolean>> nameIsFree = name
//!     .distinctUntilChanged()
//!     .switchMap(text -> Observable.timer(30, MILLISECONDS)
//!         .flatMapSingle(quiet -> server.isFree(text))
//!         .map(Optional::of)
//!         .startWithItem(Optional.empty()));
//!
//! Observable.combineLatest(nameIsFree, password, agreed, Form::validate)
//!     .distinctUntilChanged()
//!     .subscribe(System.out::println);
//! ```

use flowline::prelude::*;
use std::time::Duration;

const QUIET: Duration = Duration::from_millis(30);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Validation {
    CheckingName,
    NameTaken,
    PasswordTooShort,
    TermsNotAgreed,
    Ready,
}

#[derive(Default)]
struct Form {
    name: MutableStateFlow<String>,
    password: MutableStateFlow<String>,
    agreed: MutableStateFlow<bool>,
}

impl Form {
    /// Completes once the form is dropped.
    fn validations(&self) -> impl Flow<Item = Validation, Error = Never> + use<> {
        // A state skips equal values by itself.
        let name_is_free = self.name.as_state_flow().flat_map_latest(|name| {
            timer(QUIET).flat_map_concat(move |()| from_future(is_free(name.clone()))).map(Some).start_with([None])
        });
        let fields = (name_is_free, self.password.as_state_flow(), self.agreed.as_state_flow());
        let validations = combine(fields, |name_is_free, password, agreed| match name_is_free {
            None => Validation::CheckingName,
            Some(false) => Validation::NameTaken,
            Some(true) if password.len() < 8 => Validation::PasswordTooShort,
            Some(true) if !agreed => Validation::TermsNotAgreed,
            Some(true) => Validation::Ready,
        });
        validations.distinct_until_changed()
    }
}

/// Replaces a server.
async fn is_free(name: String) -> bool {
    delay(Duration::from_millis(20)).await;
    name != "ada"
}

/// Replaces a user.
async fn fill_in(form: Form) {
    let pause = || delay(Duration::from_millis(150));
    form.name.set("ada".to_owned());
    pause().await;
    form.name.set("ada_l".to_owned());
    pause().await;
    form.password.set("analytical".to_owned());
    pause().await;
    form.agreed.set(true);
    pause().await;
}

async fn sign_up(show: impl FnMut(Validation)) {
    let form = Form::default();
    let validations = form.validations();
    validations.take_until(from_future(fill_in(form))).for_each(show).await;
}

fn main() {
    run_blocking(sign_up(|validation| println!("{validation:?}")));
}

#[test]
fn the_validation_follows_the_fields() {
    use Validation::*;
    let mut shown = Vec::new();
    flowline::test::run_test(sign_up(|validation| shown.push(validation)));
    assert_eq!(shown, [CheckingName, NameTaken, CheckingName, PasswordTooShort, TermsNotAgreed, Ready]);
}
