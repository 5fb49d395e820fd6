//! The example as a process, with pipes for its input and output.
#![cfg(unix)]

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::sync::LazyLock;

use escargot::{CargoBuild, CargoRun};
use tempfile::TempDir;

/// Cargo gives a test the paths of binaries but not of examples, so this reads the path from a build's messages.
fn build_example() -> &'static Path {
    static EXAMPLE: LazyLock<CargoRun> =
        LazyLock::new(|| CargoBuild::new().arg("--workspace").example("live_search").current_release().run().unwrap());
    EXAMPLE.path()
}

fn tree<Content: AsRef<[u8]>>(files: &[(&str, Content)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    root
}

fn command(root: &TempDir, arguments: &[&str]) -> Command {
    let mut command = Command::new(build_example());
    command.current_dir(root).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn finish(mut child: Child, input: impl AsRef<[u8]>) -> Output {
    child.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
    child.wait_with_output().unwrap()
}

fn run(root: &TempDir, arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    finish(command(root, arguments).spawn().unwrap(), input)
}

/// The output of a run that must succeed without a message.
fn hits(root: &TempDir, arguments: &[&str], input: &str) -> String {
    let output = run(root, arguments, input);
    assert_eq!((output.status.code(), text(&output.stderr)), (Some(0), ""));
    text(&output.stdout).to_owned()
}

/// The message of a run that must fail with one line.
fn error(output: &Output) -> &str {
    assert_eq!((output.status.code(), text(&output.stdout), text(&output.stderr).lines().count()), (Some(1), "", 1));
    text(&output.stderr)
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}

#[test]
fn prints_the_hits_of_the_last_line_by_path() {
    let root = tree(&[("b/c", "flow flow\nFlow\nfloat\nno line feed: flow"), ("a", "\nflower\n")]);
    let expected = "./a:2:flower\n./b/c:1:flow flow\n./b/c:4:no line feed: flow\n";
    for input in ["f\nflo\nflow\n", "flow", "float\r\nflow\r\n"] {
        assert_eq!(hits(&root, &[], input), expected);
    }
}

#[test]
fn the_query_is_a_fixed_string_with_its_spaces() {
    let root = tree(&[("a", "a.*( é\nab( é\na.*(é\n")]);
    assert_eq!(hits(&root, &[], ".*( \n"), "./a:1:a.*( é\n");
    assert_eq!(hits(&root, &[], "(é\n"), "./a:3:a.*(é\n");
}

#[test]
fn an_empty_query_has_no_hits() {
    let root = tree(&[("a", "fn main\n")]);
    assert_eq!(hits(&root, &[], "\n"), "");
    assert_eq!(hits(&root, &[], "fn\n\n"), "");
}

#[test]
fn without_input_it_types_a_sample() {
    let output = run(&tree(&[("a", "fn other\nfn main\n")]), &[], "");
    assert_eq!(text(&output.stdout), "./a:2:fn main\n");
    assert!(output.status.success() && text(&output.stderr).contains("fn main"));
}

#[test]
fn lines_come_out_byte_for_byte() {
    let long = [&[b'x'; 1 << 20][..], b"flow"].concat();
    let root = tree(&[("a", &b"\xEF\xBB\xBFflow\r\ncaf\xE9 flow\n"[..]), ("b", &long)]);
    let expected = [&b"./a:1:\xEF\xBB\xBFflow\r\n./a:2:caf\xE9 flow\n./b:1:"[..], &long, b"\n"].concat();
    assert!(run(&root, &[], "flow").stdout == expected);
}

#[test]
#[cfg(target_os = "linux")]
fn paths_come_out_byte_for_byte() {
    use std::os::unix::ffi::OsStrExt;

    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join(std::ffi::OsStr::from_bytes(b"caf\xE9")), "flow").unwrap();
    assert_eq!(run(&root, &[], "flow").stdout, b"./caf\xE9:1:flow\n");
}

#[test]
fn hidden_ignored_and_binary_files_are_left_out() {
    let late_binary = format!("flow\n{}\0", "text\n".repeat(100_000));
    let others = [(".hidden", "flow"), (".ignore", "built"), ("built/a", "flow"), ("binary", "\0flow")];
    let root = tree(&[&others[..], &[("late", &late_binary), ("plain", "flow")]].concat());
    assert_eq!(hits(&root, &[], "flow"), "./plain:1:flow\n");
}

#[test]
fn a_symbolic_link_is_followed_only_as_the_argument() {
    let root = tree(&[("real/a", "flow")]);
    for (target, link) in [("real", "directory"), ("real/a", "file"), ("..", "real/loop"), ("gone", "dangling")] {
        symlink(target, root.path().join(link)).unwrap();
    }
    assert_eq!(hits(&root, &[], "flow"), "./real/a:1:flow\n");
    assert_eq!(hits(&root, &["directory"], "flow"), "directory/a:1:flow\n");
    assert_eq!(hits(&root, &["file"], "flow"), "file:1:flow\n");
}

#[test]
fn the_argument_can_be_one_file() {
    let root = tree(&[("a", "flow"), ("b", "flow"), ("-", "flow")]);
    assert_eq!(hits(&root, &["a"], "flow"), "a:1:flow\n");
    assert_eq!(hits(&root, &["-"], "flow"), "./-:1:flow\n");
}

#[test]
fn no_hit_is_lost_among_many_files() {
    let names: Vec<_> = (0..1000).map(|file| format!("{}/{file:03}", file / 100)).collect();
    let root = tree(&names.iter().map(|name| (name.as_str(), "flow\n".repeat(20))).collect::<Vec<_>>());
    let expected = names.iter().flat_map(|name| (1..=20).map(move |line| format!("./{name}:{line}:flow")));
    assert!(hits(&root, &[], "flow").lines().eq(expected));
}

#[test]
fn a_trace_names_the_jobs_and_queues() {
    let root = tree(&[("notes/a", "flow")]);
    for arguments in [["--trace", "trace.json", "notes"], ["notes", "--trace", "trace.json"]] {
        assert_eq!(hits(&root, &arguments, "flow"), "notes/a:1:flow\n");
        let trace = fs::read_to_string(root.path().join("trace.json")).unwrap();
        for name in ["results", "walk", "read", "files", "progress"] {
            assert!(trace.contains(&format!("\"{name}\"")), "the trace lacks {name}: {trace}");
        }
    }
}

#[test]
fn misuse_is_a_one_line_error() {
    let root = tree(&[("a", "flow")]);
    assert!(error(&run(&root, &["missing"], "")).starts_with("live_search: missing: "));
    for arguments in [&["a", "b"][..], &["--trace"], &["--colour"], &["--trace", "t", "a", "b"]] {
        assert!(error(&run(&root, arguments, "")).contains("usage"));
    }
    assert!(error(&run(&root, &["--trace", "missing/t"], "")).starts_with("live_search: missing/t: "));
    assert!(error(&run(&root, &[], b"caf\xE9\n")).contains("UTF-8"));
}

#[test]
fn what_cannot_be_read_is_reported_and_the_search_continues() {
    const NOBODY: u32 = 65534;
    let set_mode = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    let root = tree(&[("a", "flow"), ("locked-file", "flow"), ("locked-directory/a", "flow"), ("z", "flow")]);
    for (name, mode) in [("", 0o755), ("a", 0o644), ("locked-file", 0), ("locked-directory", 0), ("z", 0o644)] {
        set_mode(&root.path().join(name), mode);
    }

    let mut command = command(&root, &[]);
    // The superuser reads everything. Another user may have no way to the build directory, but `cp` can bring the
    // program along; a copy written by this process could still be open in a child that another test forks.
    if fs::metadata(&root).unwrap().uid() == 0 {
        let copy = root.path().join(".live_search");
        assert!(Command::new("cp").arg(build_example()).arg(&copy).status().unwrap().success());
        set_mode(&copy, 0o755);
        command = Command::new(copy);
        command.uid(NOBODY).current_dir(&root).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    }
    let output = finish(command.spawn().unwrap(), "flow");
    set_mode(&root.path().join("locked-directory"), 0o755);

    assert_eq!((output.status.code(), text(&output.stdout)), (Some(0), "./a:1:flow\n./z:1:flow\n"));
    let mut problems: Vec<_> = text(&output.stderr).lines().collect();
    problems.sort_unstable();
    let denied = "Permission denied (os error 13)";
    assert_eq!(problems, ["directory", "file"].map(|kind| format!("live_search: ./locked-{kind}: {denied}")));
}

#[test]
fn a_closed_output_pipe_ends_it_quietly() {
    let root = tree(&[("a", "flow\n".repeat(100_000))]);
    let mut child = command(&root, &[]).spawn().unwrap();
    drop(child.stdout.take());
    let output = finish(child, "flow");
    assert_eq!((output.status.code(), text(&output.stderr)), (Some(0), ""));
}
