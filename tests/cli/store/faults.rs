//! Interrupts each command at every step, and at random times. `tests/run faults` runs the ignored tests.

use crate::support::{
    ChildGuard, Project,
    http::{Server, send_response},
    interrupt::{Fault, SeededRng, read_test_setting},
};
use std::{
    process::Stdio,
    time::{Duration, Instant},
};

const FILES_RECIPE: &str = "a = files('a', {'d/f': 'one'}, links = {'l': 'd'})\nx = merge('x', [a])";
/// A download, an archive, shared files, two outputs, a log, references and a merge.
const SCRIPTS_RECIPE: &str = "
a = derivation(name = 'a', srcs = {'s': unpack(fetch(['URL'], 'PIN'))}, outputs = ['out', 'dev'],
    script = 'echo log; read -r word < /src/s/word; printf $word > $out/f; printf $word > $dev/same')
b = derivation(name = 'b', refs = [a], script = 'printf two > $out/g')
x = merge('x', [('d', a), ('d', a.dev), b])";

/// A command to interrupt. `setup` starts from a project without a store.
struct Scenario {
    setup: &'static str,
    command: &'static str,
    /// Must succeed once the command has been run again.
    check: &'static str,
}

const CHECK_RESULT: &str = "test $(cat result/d/f) = one";
const BUILDING: Scenario = Scenario { setup: "", command: "realise t/x", check: CHECK_RESULT };
const COLLECTING: Scenario = Scenario {
    setup: "$TCSTORE realise -o kept t/kept; $TCSTORE realise t/x; rm result",
    command: "gc",
    check: "test $(cat kept/f) = one; test \"$(ls store/outputs | cut -c42-)\" = kept; test $(find store/files -type f | wc -l) = 1",
};
/// Builds in the state that an interrupted collector left.
const COLLECTING_THEN_BUILDING: Scenario = Scenario { check: CHECK_RESULT, ..COLLECTING };
const REPAIRING: Scenario = Scenario {
    setup: "$TCSTORE realise t/x; chmod u+w result/d/f; printf ONE > result/d/f",
    command: "verify --repair",
    check: CHECK_RESULT,
};

const SUBSTITUTING: Scenario = Scenario {
    setup: "test -d full-cache || $TCSTORE --store builder realise --no-link t/x --push full-cache --key k.key",
    command: "realise t/x --from full-cache --no-build",
    check: CHECK_RESULT,
};
const PUSHING: Scenario = Scenario {
    setup: "rm -rf cache; $TCSTORE realise --no-link t/x",
    command: "push t/x --to cache --key k.key",
    check: "$TCSTORE --store client realise t/x --from cache --no-build; test $(cat result/d/f) = one",
};

fn add_recipe(project: Project, recipe: &str) -> Project {
    project.write_recipe(&format!("{recipe}\nkept = files('kept', {{'f': 'one'}})"));
    project
}

fn create_script_project() -> Project {
    let project = Project::with_bash_seed();
    project.run_shell("$TCSTORE key trust $($TCSTORE key generate k)").assert_success();
    project.write("source/word", "one\n").run_shell("tar -czf source.tgz source").assert_success();
    let sha256 = project.run("hash source.tgz").assert_success().stdout;
    let archive = std::fs::read(project.path("source.tgz")).unwrap();
    let server = Server::start(move |_, _, stream| send_response(stream, 200, &archive));
    add_recipe(
        project,
        &SCRIPTS_RECIPE.replace("URL", &format!("{}/source.tgz", server.url)).replace("PIN", sha256.trim()),
    )
}

impl Scenario {
    fn set_up(&self, project: &Project) {
        for path in ["store", "client", "result", "kept"] {
            crate::support::remove_tree(&project.path(path)).unwrap();
        }
        project.run_shell(self.setup).assert_success();
    }

    /// Asserts that nothing is corrupt, that `next_command` succeeds, and that no temporary file remains.
    fn assert_recovery(&self, project: &Project, next_command: &str) {
        // An interrupted repair leaves the original corruption.
        if project.path("store/format").is_symlink() && self.command != REPAIRING.command {
            project.run("verify").assert_success();
        }
        project.run(next_command).assert_success();
        project.run("verify").assert_success();
        project.run_shell(self.check).assert_success();
        assert_eq!(project.list_names("store/tmp"), [""; 0]);
        assert!(!project.list_names(".").iter().any(|name| name.contains("tcstore-new")));
    }

    /// Injects `fault` at each step in turn, and returns the number of steps.
    fn inject_at_every_step(&self, project: &Project, fault: Fault, next_command: &str) -> u64 {
        let run_step = |&step: &u64| {
            self.set_up(project);
            let is_step_reached = project.run_with_fault(fault, step, self.command).is_some();
            let _context = PanicContext(format!("{fault:?} at step {step} of `{}`", self.command));
            self.assert_recovery(project, next_command);
            is_step_reached
        };
        let step_count = (1..).take_while(run_step).count() as u64;
        println!("{fault:?} at each of {step_count} steps of `{}`, then `{next_command}`", self.command);
        step_count
    }

    fn measure_duration(&self, project: &Project) -> Duration {
        self.set_up(project);
        let start = Instant::now();
        project.run(self.command).assert_success();
        start.elapsed()
    }

    /// Starts the command, and returns after a random fraction of `duration`.
    fn start_and_sleep(&self, project: &Project, duration: Duration, rng: &mut SeededRng) -> ChildGuard {
        let child =
            project.create_tcstore_command(self.command).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(duration * rng.next_below(1000) as u32 / 1000);
        ChildGuard(child)
    }
}

struct PanicContext(String);

impl Drop for PanicContext {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("after {}", self.0);
        }
    }
}

#[test]
fn commit_survives_a_kill_at_every_step() {
    assert!(
        BUILDING.inject_at_every_step(&add_recipe(Project::new(), FILES_RECIPE), Fault::Kill, BUILDING.command) > 50
    );
}

#[test]
fn commit_survives_a_full_disk_at_every_step() {
    assert!(
        BUILDING.inject_at_every_step(&add_recipe(Project::new(), FILES_RECIPE), Fault::FullDisk, BUILDING.command)
            > 40
    );
}

#[test]
fn collector_allocates_no_space() {
    let project = add_recipe(Project::new(), FILES_RECIPE);
    COLLECTING.set_up(&project);
    assert!(project.run_with_fault(Fault::FullDisk, 1, "gc").is_none(), "gc made a call that allocates space");
    project.run_shell(COLLECTING.check).assert_success();
}

const SCENARIOS: [Scenario; 5] = [BUILDING, COLLECTING, REPAIRING, SUBSTITUTING, PUSHING];

#[test]
#[ignore = "long"]
fn long_commands_survive_a_kill_at_every_step() {
    let project = create_script_project();
    for scenario in SCENARIOS {
        assert!(scenario.inject_at_every_step(&project, Fault::Kill, scenario.command) > 20);
    }
    assert!(COLLECTING_THEN_BUILDING.inject_at_every_step(&project, Fault::Kill, BUILDING.command) > 20);
}

#[test]
#[ignore = "long"]
fn long_commands_survive_a_full_disk_at_every_step() {
    let project = create_script_project();
    let step_counts =
        SCENARIOS.map(|scenario| scenario.inject_at_every_step(&project, Fault::FullDisk, scenario.command));
    assert!(step_counts.iter().sum::<u64>() > 100);
}

#[test]
#[ignore = "long"]
fn long_commands_survive_kills_at_random_times() {
    let project = create_script_project();
    let mut rng = SeededRng::new(0);
    let mut durations = SCENARIOS.map(|scenario| scenario.measure_duration(&project));
    let mut kill_count = 0;
    while kill_count < read_test_setting("KILLS", 50) {
        let index = rng.next_below(SCENARIOS.len() as u64) as usize;
        let scenario = &SCENARIOS[index];
        scenario.set_up(&project);
        let mut running = scenario.start_and_sleep(&project, durations[index], &mut rng);
        running.0.kill().unwrap();
        // A command that had finished does not count. The delays adapt to the machine's load, so that few finish.
        let was_running = running.0.wait().unwrap().code().is_none();
        kill_count += u64::from(was_running);
        durations[index] = durations[index].mul_f64(if was_running { 1.05 } else { 0.7 });
        let _context = PanicContext(format!("kill {kill_count}, of `{}`", scenario.command));
        scenario.assert_recovery(&project, scenario.command);
    }
    println!("{kill_count} kills");
}

/// An ext4 image, mounted at `disk` in a project, with the store on it.
struct DiskImage<'a>(&'a Project);

impl<'a> DiskImage<'a> {
    fn new(project: &'a Project) -> Self {
        project
            .run_shell("truncate -s 48M image; mkfs.ext4 -q -m 0 image; mkdir disk; mount -o loop image disk")
            .assert_success();
        Self(project)
    }

    fn set_up(&self, scenario: &Scenario) {
        let reset = "chmod -Rf u+w client || true; rm -rf client store result kept disk/store; mkdir disk/store; ln -s disk/store store";
        self.0.run_shell(&format!("{reset}\n{}\nsync -f disk", scenario.setup)).assert_success();
    }

    /// Discards all unsynced writes. With `flush_journal`, names and sizes survive, but file contents do not.
    fn simulate_power_failure(&self, flush_journal: bool, process: Option<ChildGuard>) {
        self.0
            .run_shell(&format!("xfs_io -x -c 'shutdown {}' disk", if flush_journal { "-f" } else { "" }))
            .assert_success();
        drop(process);
        // An exiting sandbox still references the file system briefly, which would keep it shut down.
        self.0
            .run_shell(
                "until umount disk; do sleep 0.01; done; until [ -z \"$(losetup -j image)\" ]; do sleep 0.01; done",
            )
            .assert_success();
        self.0.run_shell("mount -o loop image disk").assert_success();
    }
}

impl Drop for DiskImage<'_> {
    fn drop(&mut self) {
        self.0.run_shell("umount -l disk");
    }
}

#[test]
#[ignore = "needs root"]
fn root_commands_survive_power_failures() {
    let project = create_script_project();
    let mut rng = SeededRng::new(0);
    let durations = SCENARIOS.map(|scenario| scenario.measure_duration(&project));
    let disk = DiskImage::new(&project);
    for iteration in 0..read_test_setting("CUTS", 12) {
        let index = rng.next_below(SCENARIOS.len() as u64) as usize;
        let scenario = &SCENARIOS[index];
        disk.set_up(scenario);
        let _context = PanicContext(format!("power failure {iteration}, of `{}`", scenario.command));
        if iteration % 2 == 0 {
            disk.simulate_power_failure(
                iteration % 4 == 0,
                Some(scenario.start_and_sleep(&project, durations[index], &mut rng)),
            );
        } else {
            project.run_with_fault(Fault::Kill, 1 + rng.next_below(250), scenario.command);
            disk.simulate_power_failure(iteration % 4 == 1, None);
        }
        scenario.assert_recovery(&project, scenario.command);
    }
    disk.set_up(&BUILDING);
    project.run(BUILDING.command).assert_success();
    disk.simulate_power_failure(false, None);
    project.run("gc").assert_success();
    assert_eq!(project.realise_and_list_built("t/x"), [""; 0], "a build that had finished was lost");
}

#[test]
#[ignore = "needs root"]
fn root_collector_works_on_a_full_disk() {
    let project = create_script_project();
    let disk = DiskImage::new(&project);
    disk.set_up(&COLLECTING);
    project
        .run_shell("for size in 1M 1k; do dd if=/dev/zero of=disk/fill-$size bs=$size || sync -f disk; done")
        .assert_success();
    project.write("defs/big.star", "x = files('big', {'f': 'x' * 1000000})");
    project.run("realise --no-link big/x").assert_exit(1, &["No space left"]);
    project.run("gc").assert_success();
    project.run_shell(COLLECTING.check).assert_success();
    project.run_shell("sync -f disk; $TCSTORE realise --no-link big/x; $TCSTORE verify").assert_success();
}
