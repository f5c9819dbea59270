//! Help, manual pages, completions, colours and pipes. The integration suite tests the zsh and fish completions.

use crate::support::Project;

/// Returns `command` and, recursively, its subcommands, each with its help text.
fn collect_help_texts(project: &Project, command: &str) -> Vec<(String, String)> {
    let help = project.run(&format!("{command} --help")).assert_success().stdout;
    // Only a command's name is indented by exactly two spaces, between the usage and the options.
    let command_lines = help.lines().take_while(|line| !line.ends_with("ptions:") && *line != "Arguments:");
    let names = command_lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let names = names.filter(|name| !["", "help"].contains(name));
    let mut help_texts: Vec<_> =
        names.flat_map(|name| collect_help_texts(project, &format!("{command} {name}"))).collect();
    help_texts.push((command.to_owned(), help));
    help_texts
}

#[test]
fn every_command_has_an_example_and_a_manual_page() {
    let project = Project::new();
    project.run("man").assert_success().assert_stdout(&[".TH tcstore 1", "tcstore\\-realise(1)"]);
    project.run("man pages/man1").assert_success();
    let help_texts = collect_help_texts(&project, "");
    assert!(help_texts.len() > 25);
    for (command, help) in help_texts {
        let examples = help.split_once("\nExample").map_or("", |(_, examples)| examples);
        assert!(examples.contains(&format!("tcstore{command}")), "tcstore{command} has no example");
        assert!(project.read(&format!("pages/man1/tcstore{}.1", command.replace(' ', "-"))).contains("Example"));
    }
    project.write("file", "").run("man file").assert_exit(2, &["cannot write pages to file"]);
}

#[test]
fn bash_completes_commands_flags_and_the_projects_attributes() {
    let project = Project::new();
    project.write_recipe("apple = files('a')\nodd = {'$(touch ran)': files('b')}");
    let complete_words = |words: &str| {
        let line = format!(
            "PATH=${{TCSTORE%/*}}:$PATH; source <(tcstore completions bash); set +eu; COMP_WORDS=(tcstore {words})
            COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _tcstore tcstore ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo ${{COMPREPLY[*]}}"
        );
        project.run_shell(&line).assert_success().stdout
    };
    assert_eq!(complete_words("why-r"), "why-rebuild\n");
    assert_eq!(complete_words("run --emu"), "--emulate\n");
    assert_eq!(complete_words("realise t/"), "t/apple\n");
    assert_eq!(complete_words("env -q pkgs/cross/aarch64/libp"), "pkgs/cross/aarch64/libpng\n");
    assert!(!project.path("ran").exists());
}

#[test]
fn no_color_disables_escape_sequences_on_a_terminal() {
    let project = Project::new();
    project.write("a/f", "one\n").write("b/f", "two\n");
    for command in ["--help", "--unknown", "show missing", "diff a b"] {
        let is_coloured = |variables: &str| {
            let line = format!("TERM=xterm {variables} script -qc '$TCSTORE {command}' /dev/null");
            project.run_shell(&line).assert_success().stdout.contains('\x1b')
        };
        assert!(is_coloured(""), "{command}");
        assert!(!is_coloured("NO_COLOR=1") && !is_coloured("NO_COLOR=1 CLICOLOR_FORCE=1"), "{command}");
    }
}

#[test]
fn commands_tolerate_a_closed_output_pipe() {
    let project = Project::new();
    project.write_recipe("load('@tcstore//toolchain/integration/recipe.star', 'integration')\nx = integration(struct(**profile('aarch64')), 'gcc')");
    let commands = "--help, --version, man, completions bash, completions zsh, completions fish, init, list, target list, \
        realise t/x, env t/x, pin t/x, show t/x, graph t/x, closure t/x, why-rebuild t/x, hash result, roots, verify, gc";
    // bash's `wait` intermittently fails for a process substitution that has already exited.
    let open_broken_pipe = "exec 3> >(:); wait $! || :";
    for command in commands.split(", ") {
        for json in ["", "--json"] {
            let run =
                project.run_shell(&format!("{open_broken_pipe}; $TCSTORE -q {json} {command} >&3")).assert_success();
            assert_eq!(run.stderr, "", "{command}");
        }
    }
    project.run_shell(&format!("{open_broken_pipe}; $TCSTORE show missing 2>&3")).assert_exit(2, &[]);
}
