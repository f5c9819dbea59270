//! Eight processes realise overlapping graphs while the collector loops.

use crate::support::{
    Project,
    interrupt::{SeededRng, read_test_setting},
};
use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

const BUILDER_COUNT: usize = 8;
/// Each builder keeps a root on one `permanent` output, and repeatedly roots and unroots `temporary` outputs. Those share
/// parts and files with the outputs of other builders, which become garbage at different times.
const RECIPE: &str = "
def write(name, script, **arguments):
    return derivation(name = name, script = script + ' > $out/' + name, **arguments)
base = write('base', 'echo base')
permanent = {str(i): write('permanent%d' % i, 'echo $(</src/base/base)', srcs = {'base': base}) for i in range(4)}
part = {str(i): write('part%d' % i, 'echo %d' % (i % 3), refs = [base]) for i in range(6)}
temporary = {
    '%d-%d' % (i, j): merge('temporary', [part[str(i)], write('sum', 'echo $(</src/p/part%d) %d' % (j, i), srcs = {'p': part[str(j)]})])
    for i in range(6) for j in range(6)
}";

/// Returns the labels of all the stages that it built.
fn run_builder(project: &Project, index: usize, deadline: Instant) -> Vec<String> {
    let mut rng = SeededRng::new(index);
    let mut built = Vec::new();
    for round in 0.. {
        if round >= 2 && Instant::now() > deadline {
            break;
        }
        built.extend(project.realise_and_list_built(&format!("-o permanent-{index} t/permanent/{}", index % 4)));
        let i = rng.next_below(6);
        let j = rng.next_below(6);
        let link = format!("temporary-{index}");
        built.extend(project.realise_and_list_built(&format!("-o {link} t/temporary/{i}-{j}")));
        assert_eq!(
            project.realise_and_list_built(&format!("-o {link} t/temporary/{i}-{j}")),
            [""; 0],
            "a rooted output was collected"
        );
        assert_eq!(project.read(&format!("{link}/sum")), format!("{} {i}\n", j % 3));
        project.run(&format!("verify {link} permanent-{index}")).assert_success();
        std::fs::remove_file(project.path(&link)).unwrap();
    }
    built
}

#[test]
fn builds_and_collection_run_concurrently() {
    let project = Project::with_bash_seed();
    project.write_recipe(RECIPE).run("realise --no-link seed/default").assert_success();
    let deadline = Instant::now() + Duration::from_secs(read_test_setting("STRESS_SECONDS", 0));
    let is_done = AtomicBool::new(false);
    let (built, (collection_count, removed_count)) = std::thread::scope(|scope| {
        let collector = scope.spawn(|| {
            let mut collection_count = 0;
            let mut removed_count = 0;
            while !is_done.load(Ordering::Relaxed) {
                let report = project.run("gc --json").assert_success().parse_json();
                let ids = report["removed"].as_array().unwrap().iter();
                removed_count += ids.filter(|id| id.as_str().unwrap().ends_with("-temporary")).count();
                collection_count += 1;
            }
            (collection_count, removed_count)
        });
        let project = &project;
        let builders: Vec<_> =
            (0..BUILDER_COUNT).map(|index| scope.spawn(move || run_builder(project, index, deadline))).collect();
        let built: Vec<_> = builders.into_iter().map(|builder| builder.join()).collect();
        is_done.store(true, Ordering::Relaxed);
        (built.into_iter().flat_map(Result::unwrap).collect::<Vec<_>>(), collector.join().unwrap())
    });
    println!("{} scripts ran; {collection_count} collections removed {removed_count} merges meanwhile", built.len());

    let mut build_counts = BTreeMap::new();
    for label in built.iter().filter(|label| label.contains("permanent") || *label == "t/base") {
        *build_counts.entry(label).or_insert(0) += 1;
    }
    assert_eq!(Vec::from_iter(build_counts.values().copied()), [1; 5], "{build_counts:?}");
    assert!(removed_count > 0);
    project.run("verify").assert_success();
    project.run("gc").assert_success();
    assert_eq!(project.list_output_names(), ["base", "bash", "permanent0", "permanent1", "permanent2", "permanent3"]);
    assert!(project.list_names("store/tmp").is_empty());
}
