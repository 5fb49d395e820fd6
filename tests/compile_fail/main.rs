//! Likely mistakes fail to compile, with a message that a newcomer can act on.
//!
//! Each file in `cases` says in its `//~` lines what the message must contain. rustc checks it against the library
//! that Cargo builds, which takes a fraction of a second.

use escargot::{CargoBuild, format::Message};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// Builds the library, and returns the arguments with which rustc finds it and its dependencies.
fn build_library() -> Vec<String> {
    let mut arguments = Vec::new();
    for message in CargoBuild::new().package("flowline").arg("--lib").exec().unwrap() {
        let message = message.unwrap();
        let Message::CompilerArtifact(artifact) = message.decode().unwrap() else { continue };
        for file in &artifact.filenames {
            arguments.push(match &*artifact.target.name {
                "flowline" => format!("--extern=flowline={}", file.display()),
                _ => format!("-Ldependency={}", file.parent().unwrap().display()),
            });
        }
    }
    arguments
}

fn compile_mistake(mistake: &Path, library_arguments: &[String]) -> String {
    let output = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["--edition=2024", "--crate-type=lib", "--emit=metadata", "--deny=unused_must_use", "--color=never"])
        .args(["--diagnostic-width=500", "--out-dir", env!("CARGO_TARGET_TMPDIR")])
        .args(library_arguments)
        .arg(mistake)
        .output()
        .unwrap();
    assert!(!output.status.success(), "{} compiles", mistake.display());
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn each_mistake_gets_its_message() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/compile_fail/cases");
    let mistakes = Vec::from_iter(fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()));
    let library_arguments = build_library();
    assert!(mistakes.len() >= 10);
    for mistake in mistakes {
        let (source, messages) = (fs::read_to_string(&mistake).unwrap(), compile_mistake(&mistake, &library_arguments));
        let expected = Vec::from_iter(source.lines().filter_map(|line| line.strip_prefix("//~ ")));
        assert!(!expected.is_empty(), "{} expects nothing", mistake.display());
        for words in expected {
            assert!(messages.contains(words), "{} should say {words:?}, and says:\n{messages}", mistake.display());
        }
    }
}
