use crate::{
    model::strip_control_characters,
    toolchain::Profile,
    workspace::{
        builder::{BuildSettings, Builder},
        evaluation::Evaluation,
        state::Workspace,
    },
};
use anyhow::{Result, bail, ensure};
use serde::Serialize;

/// The result of [`test_toolchain`].
#[derive(Serialize)]
pub struct TestReport {
    /// The toolchain's attribute.
    pub attr: String,
    /// Whether every check passed.
    pub passed: bool,
    /// The checks, in the order that they ran.
    pub checks: Vec<TestCheck>,
}

/// One acceptance check.
#[derive(Serialize)]
pub struct TestCheck {
    /// What it checks.
    pub name: String,
    /// Whether it passed.
    pub passed: bool,
    /// The lines that explain a failure.
    pub cause: Vec<String>,
}

/// Compiles programs with the toolchain `attr`, and runs them under the pinned emulator.
pub fn test_toolchain(workspace: &Workspace, settings: &BuildSettings, attr: &str) -> Result<TestReport> {
    let store = workspace.open_store()?;
    let builder = Builder { workspace, store: &store, settings };
    let profile = Profile::read_json(&builder.realise_path(attr)?)?;
    let defs = workspace.load_defs()?;
    let test_stage = defs.define_acceptance_test(defs.resolve_attribute(attr)?, &profile)?;
    let outputs = builder.realise_evaluation(&Evaluation::without_pins(defs.into_graph(), vec![test_stage]))?;
    let checks = parse_report(&String::from_utf8_lossy(&fs_err::read(store.output_path(&outputs[0]).join("report"))?))?;
    Ok(TestReport { attr: attr.to_owned(), passed: checks.iter().all(|check| check.passed), checks })
}

/// Parses the report that `defs/accept/checks/lib.sh` writes.
fn parse_report(report: &str) -> Result<Vec<TestCheck>> {
    let mut checks: Vec<TestCheck> = Vec::new();
    for line in report.lines().map(strip_control_characters) {
        match line.split_once('\t') {
            Some(("", continuation)) => {
                if let Some(check) = checks.last_mut() {
                    check.cause.push(continuation.into());
                }
            }
            Some((status @ ("ok" | "fail"), rest)) => {
                let mut fields = rest.splitn(2, '\t').map(String::from);
                let name = fields.next().unwrap_or_default();
                checks.push(TestCheck { name, passed: status == "ok", cause: fields.collect() });
            }
            _ => bail!("invalid line in the test report: {line:?}"),
        }
    }
    ensure!(!checks.is_empty(), "the test report contains no checks");
    Ok(checks)
}
