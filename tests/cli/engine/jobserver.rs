use crate::support::Project;

/// Each job logs when it starts and ends.
const JOBS: &str = r#"
printf 'all: 1 2 3 4 5 6\n1 2 3 4 5 6:\n\t@echo $$(date +%%s%%N) 1; sleep 0.1; echo $$(date +%%s%%N) -1\n' > Makefile
make > $out/$NAME"#;

fn measure_max_concurrency(project: &Project) -> i32 {
    let mut events: Vec<(u128, i32)> = Vec::new();
    for name in project.list_names("result") {
        let log = project.read(&format!("result/{name}"));
        events.extend(
            log.lines()
                .map(|line| line.split_once(' ').unwrap())
                .map(|(time, step)| (time.parse::<u128>().unwrap(), step.parse::<i32>().unwrap())),
        );
    }
    events.sort();
    let running = events.iter().scan(0, |running, (_, step)| {
        *running += step;
        Some(*running)
    });
    running.max().unwrap()
}

#[test]
fn all_stages_together_use_exactly_the_job_count() {
    let project = Project::with_seed();
    project.write("defs/jobs.sh", JOBS);
    for (stages, jobs) in [(4, 3), (1, 4), (2, 1), (2, 5)] {
        project.write_recipe(&format!(
            "x = merge('x', [derivation(name = 'n', env = {{'NAME': '{jobs}-%d' % n}}, script = read('jobs.sh')) for n in range({stages})])"
        ));
        project.run(&format!("realise -j{jobs} t/x")).assert_success();
        assert_eq!(measure_max_concurrency(&project), jobs, "{stages} stages");
    }
}

#[test]
fn the_tokens_of_a_killed_make_are_released() {
    let project = Project::with_seed();
    project.write("defs/jobs.sh", JOBS).write_recipe(
        r#"
killed = derivation(name = 'killed', script = '''
printf 'all: 1 2 3\\n1 2 3:\\n\\ttouch $@; sleep 1000\\n' > Makefile
make & until [ -e 1 -a -e 2 -a -e 3 ]; do sleep 0.01; done; kill -9 $!''')
x = derivation(name = 'x', srcs = {'a': killed}, env = {'NAME': 'x'}, script = read('jobs.sh'))"#,
    );
    project.run("realise -j3 --timeout 100 t/x").assert_success();
    assert_eq!(measure_max_concurrency(&project), 3);
}

#[test]
fn a_build_cannot_create_tokens() {
    let project = Project::with_seed();
    project
        .write_stage(&format!("printf +++++ >&4\n{JOBS}"), "env = {'NAME': 'x'}")
        .run("realise -j1 t/x")
        .assert_success();
    assert_eq!(measure_max_concurrency(&project), 1);
}

#[test]
fn the_longest_chain_starts_first() {
    let project = Project::with_seed();
    project.write_recipe(
        "short = derivation(name = 'short', script = 'true')\n\
         first = derivation(name = 'first', script = 'true')\n\
         second = derivation(name = 'second', srcs = {'a': first}, script = 'true')",
    );
    assert_eq!(project.run("realise --json -j1 t/short t/second").assert_success().parse_json()["built"][0], "t/first");
}

#[test]
fn nice_reaches_the_session_of_each_stage() {
    let project = Project::with_seed();
    // Several at once, because the kernel rejects an ordinary user's second change within 100 ms.
    project.write_recipe(
        "_wait = 'until grep -q \"nice 19\" /proc/self/autogroup; do sleep 0.02; done'\n\
         x = merge('x', [derivation(name = name, script = _wait, timeout = 60) for name in ['a', 'b', 'c']])",
    );
    project.run_shell("nice -n 39 $TCSTORE realise -j3 t/x").assert_success();
}
