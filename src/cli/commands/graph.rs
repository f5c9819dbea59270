use crate::{
    cli::{
        format::{format_duration, format_size},
        print::print_bytes,
        session::Session,
    },
    inspect::graph_rendering::{render_dot, render_svg, render_tree},
    workspace::{self, StageNode},
};
use anyhow::Result;
use clap::{Args, ValueEnum};
use std::{process::ExitCode, time::Duration};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Tree,
    Dot,
    Svg,
}

#[derive(Args)]
#[command(after_help = "Example:\n  tcstore graph --format svg pkgs/cross/aarch64/gcc > stages.svg")]
pub struct Graph {
    /// The attribute whose stages to show
    attr: String,
    /// The output format
    #[arg(long, default_value = "tree")]
    format: Format,
    /// Include downloads, unpacks and merges that have no attribute
    #[arg(long)]
    all: bool,
}

impl Graph {
    pub fn run(self, session: &Session) -> Result<ExitCode> {
        let report = workspace::describe_graph(&session.workspace, &self.attr, self.all)?;
        session.print_report(&report, || {
            let text = match self.format {
                Format::Tree => render_tree(&report.stages, format_caption),
                Format::Dot => render_dot(&report.stages, format_caption),
                Format::Svg => render_svg(&report.stages, format_caption),
            };
            print_bytes(text.as_bytes())
        })?;
        Ok(ExitCode::SUCCESS)
    }
}

fn format_caption(node: &StageNode) -> String {
    let duration = node.seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let mut parts = vec![node.state.as_str().to_owned()];
    parts.extend(duration.map(format_duration));
    parts.extend(node.size.map(format_size));
    parts.join(", ")
}
