//! Finds and reads the case files.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use serde_json::Value;

use crate::node::Node;

const FAMILIES: [&str; 4] = ["cold", "hot", "jobs", "rx"];

pub(crate) struct Case {
    pub(crate) id: &'static str,
    pub(crate) program: Node,
    /// What Kotlin or RxJava recorded.
    pub(crate) trace: &'static Value,
}

impl Case {
    pub(crate) fn family(&self) -> &'static str {
        self.id.split_once('-').map_or(self.id, |(family, _)| family)
    }

    /// A program does not say how many probes it has, and some are never written to.
    pub(crate) fn probe_count(&self) -> usize {
        self.trace["probes"].as_array().map_or(0, Vec::len)
    }

    fn parse(line: &str) -> Result<Self, String> {
        let json: &'static Value = Box::leak(serde_json::from_str(line).map_err(|error| error.to_string())?);
        let id = json["id"].as_str().ok_or("the case has no id")?;
        let case = Self { id, program: Node::new(&json["program"]), trace: &json["trace"] };
        if !FAMILIES.contains(&case.family()) {
            return Err(format!("the id {id:?} starts with none of {FAMILIES:?}"));
        }
        Ok(case)
    }
}

/// The cases in `CONFORMANCE_CASES` whose id contains `CONFORMANCE_FILTER`. There is at least one.
pub(crate) fn selected() -> &'static [Case] {
    static CASES: LazyLock<Result<Vec<Case>, String>> = LazyLock::new(|| {
        let recorded = || Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/conformance/cases");
        let case_directory = env::var_os("CONFORMANCE_CASES").map_or_else(recorded, PathBuf::from);
        let filter = env::var("CONFORMANCE_FILTER").unwrap_or_default();
        let mut cases = read_directory(&case_directory)?;
        cases.retain(|case| case.id.contains(&filter));
        if cases.is_empty() {
            return Err(format!(
                "no *.jsonl file in {} has a case with {filter:?} in its id",
                case_directory.display()
            ));
        }
        Ok(cases)
    });
    CASES.as_ref().unwrap_or_else(|problem| panic!("{problem}"))
}

/// Whether the cases were filtered or come from another directory, so that a family may have none.
pub(crate) fn is_custom_selection() -> bool {
    ["CONFORMANCE_CASES", "CONFORMANCE_FILTER"].into_iter().any(|name| env::var_os(name).is_some())
}

fn read_directory(case_directory: &Path) -> Result<Vec<Case>, String> {
    let entries = fs::read_dir(case_directory).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut files: Vec<PathBuf> = entries.map_err(|error| format!("{}: {error}", case_directory.display()))?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "jsonl"));
    files.sort();

    let mut cases = Vec::new();
    for file in files {
        let text = fs::read_to_string(&file).map_err(|error| format!("{}: {error}", file.display()))?;
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            cases.push(Case::parse(line).map_err(|problem| format!("{}:{number}: {problem}", file.display()))?);
        }
    }
    Ok(cases)
}
