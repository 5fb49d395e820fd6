//! The operator index and the links of the manual are complete.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// Adds `Trait::method` for each extension trait under `path`.
fn collect_methods(path: &Path, methods: &mut BTreeSet<String>) {
    if path.is_dir() {
        return fs::read_dir(path).unwrap().for_each(|entry| collect_methods(&entry.unwrap().path(), methods));
    }
    let get_name = |text: &str| text.split(['<', '(', ':', ' ']).next().unwrap().to_owned();
    for definition in fs::read_to_string(path).unwrap().split("\npub trait ").skip(1) {
        let (name, body) = (get_name(definition), definition.split("\n}").next().unwrap());
        if name.ends_with("Ext") {
            methods.extend(body.split("\n    fn ").skip(1).map(|method| format!("{name}::{}", get_name(method))));
        }
    }
}

#[test]
fn the_index_is_complete() {
    let (root, mut methods) = (Path::new(env!("CARGO_MANIFEST_DIR")), BTreeSet::new());
    for name in ["flow-core", "flow-operators", "flow-shared"] {
        collect_methods(&root.join(name).join("src"), &mut methods);
    }
    let rows = include_str!("../src/operator_index.md").lines().filter(|line| line.starts_with("| ["));
    let listed = BTreeSet::from_iter(
        rows.map(|row| row.split_once("(crate::").unwrap().1.split(')').next().unwrap().to_owned()),
    );
    assert!(methods.len() > 100, "only {} methods were found", methods.len());
    assert_eq!(Vec::from_iter(methods.symmetric_difference(&listed)), [""; 0]);
}

#[test]
fn each_link_between_pages_resolves_in_the_source_and_in_rustdoc() {
    let directory = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    let redirects = include_str!("../src/manual_links.md");
    let mut labels = BTreeSet::new();
    for file_name in
        include_str!("../src/manual.rs").lines().filter_map(|line| line.strip_suffix("\";")?.split('"').nth(1))
    {
        let page = fs::read_to_string(directory.join(file_name)).unwrap();
        assert!(!page.contains(".md)"), "{file_name} has an inline link, which rustdoc cannot resolve");
        for (label, target) in page.lines().filter_map(|line| line.strip_prefix('[')?.split_once("]: ")) {
            let (target_name, anchor) = target.split_once('#').unwrap_or((target, ""));
            let target_page = fs::read_to_string(directory.join(target_name)).unwrap().to_lowercase().replace('-', " ");
            let heading = format!("# {}\n", anchor.replace('-', " "));
            assert!(anchor.is_empty() || target_page.contains(&heading), "{file_name} links to {target}");
            labels.insert(label.to_owned());
        }
    }
    let redirected = redirects.lines().filter_map(|line| Some(line.strip_prefix('[')?.split_once("]: ")?.0.to_owned()));
    assert_eq!(labels, BTreeSet::from_iter(redirected));
}
