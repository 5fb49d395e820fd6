//! The top-level modules of each crate form layers.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// The code in a file or a directory, without comments and unit tests.
fn code(path: &Path) -> String {
    if path.is_dir() {
        let children = fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path());
        let is_sublayer =
            |child: &PathBuf| SUBLAYERS.iter().any(|sublayer| child.with_extension("").ends_with(sublayer));
        return children.filter(|child| !is_sublayer(child)).map(|child| code(&child)).collect();
    }
    let name = path.file_name().unwrap().to_str().unwrap();
    if !name.ends_with(".rs") || name.starts_with("loom_") {
        return String::new();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().take_while(|line| !(line.starts_with("mod ") && line.ends_with('{')));
    join_sublayer_paths(Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//"))).join("\n"))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|sign: char| !sign.is_alphanumeric() && sign != '_').filter(|word| !word.is_empty())
}

/// Modules that form a layer of their own, below the rest of their parent.
const SUBLAYERS: [&str; 5] =
    ["dispatchers/contract", "instrumentation/enabled", "sources/basic", "time/clock", "time/driver"];

/// Writes the path of each sublayer as one word.
fn join_sublayer_paths(code: String) -> String {
    SUBLAYERS.iter().fold(code, |code, path| code.replace(&path.replace('/', "::"), &path.replace('/', "__")))
}

/// The names that `code` takes from the root of its crate.
fn root_names(code: &str) -> impl Iterator<Item = &str> {
    code.split("crate::").skip(1).flat_map(|path| {
        let group = path.strip_prefix('{').and_then(|group| group.split('}').next());
        group.map_or_else(|| Vec::from_iter(words(path).take(1)), |group| words(group).collect())
    })
}

/// For each module, the others that it uses, by their own names or through a re-export.
fn uses(source: &Path) -> BTreeMap<String, BTreeSet<String>> {
    let mut modules = BTreeMap::from_iter(fs::read_dir(source).unwrap().map(|entry| {
        let path = entry.unwrap().path();
        (path.file_stem().unwrap().to_str().unwrap().to_owned(), code(&path))
    }));
    for sublayer in SUBLAYERS {
        let path =
            [source.join(sublayer), source.join(sublayer).with_extension("rs")].into_iter().find(|path| path.exists());
        modules.extend(path.map(|path| (sublayer.replace('/', "__"), code(&path))));
    }
    let exports = String::from_iter(["lib", "prelude"].iter().filter_map(|root| modules.remove(*root)));
    let mut homes = BTreeMap::new();
    for export in exports.split("pub use ").skip(1) {
        let mut path = words(export.split(';').next().unwrap()).skip_while(|word| *word == "crate");
        let home = path.next().unwrap();
        path.for_each(|name| _ = homes.entry(name).or_insert(home));
    }
    homes.extend(modules.keys().map(|module| (module.as_str(), module.as_str())));
    let used_by = |module: &str, code| {
        let used = root_names(code).filter_map(|name| homes.get(name)).filter(|home| **home != module);
        used.map(|home| home.to_string()).collect()
    };
    modules.iter().map(|(module, code)| (module.clone(), used_by(module, code))).collect()
}

#[test]
fn no_modules_use_each_other_in_a_cycle() {
    for name in ["flow-core", "flow-observe", "flow-operators", "flow-shared", "flow-test"] {
        let mut left = uses(&Path::new(env!("CARGO_MANIFEST_DIR")).join(name).join("src"));
        assert!(left.values().any(|used| !used.is_empty()), "no uses were found in {name}");
        while let Some((lowest, _)) = left.iter().find(|(_, used)| used.iter().all(|used| !left.contains_key(used))) {
            left.remove(&lowest.clone());
        }
        assert!(left.is_empty(), "there is a cycle among these modules of {name}: {left:#?}");
    }
}
