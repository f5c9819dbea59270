use proptest::{
    prelude::*,
    sample::Index,
    test_runner::{Config, RngSeed, TestRunner},
};

use super::{archives, objects, support::*};
use crate::diff::{budget::ComparisonBudget, content};

/// Returns one well-formed file of each format.
fn create_samples() -> Vec<Vec<u8>> {
    let fixture = Fixture::new().run_script(
        ["", ""],
        r#"echo 'char text[] = "/some/path"; int main(void) { return text[0]; }' > x.c
           cc -g -gz -fdebug-prefix-map=$PWD=. -c x.c; cc -s x.o -o x; ar rcsD x.a x.o
           tar -b1 --mtime=@0 -cf x.tar x.c x.o; cp x.o x x.a x.tar $out"#,
    );
    let read_sample = |name| fs_err::read(fixture.path("a").join(name)).unwrap();
    let mut samples = Vec::from(["x.o", "x", "x.a", "x.tar"].map(read_sample));
    samples.push(archives::compress_gzip(&samples[3]));
    samples.push(objects::encode_coff(1, "some text"));
    samples
}

#[test]
fn truncated_files_are_compared_as_bytes() {
    for original in create_samples() {
        let report = compare_file_contents([&original[..], &original[..original.len() * 3 / 5]]);
        assert!(report.files[0].findings.iter().all(|finding| finding.scopes.is_empty()));
        assert_text_contains(&report, &format!("{} and {} bytes", original.len(), original.len() * 3 / 5));
    }
}

#[test]
fn corruption_is_always_reported_and_never_panics() {
    let samples = create_samples();
    // Headers are at the start and section tables at the end, so most edits target those ranges.
    let max_distance = prop::sample::select(&[128, 1500, usize::MAX]);
    let value = prop_oneof![Just(0), Just(0xff), any::<u8>()];
    let edits = prop::collection::vec((any::<Index>(), max_distance, any::<bool>(), value), 0..8);
    let cases = (0..samples.len(), edits, prop::option::weighted(0.2, any::<Index>()));
    let config = Config { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(config).run(&cases, |(sample, edits, truncation)| {
        let original = &samples[sample];
        let mut corrupted = original.clone();
        for (index, max_distance, from_end, value) in edits {
            let distance = index.index(original.len().min(max_distance));
            corrupted[if from_end { original.len() - 1 - distance } else { distance }] = value;
        }
        corrupted.truncate(truncation.map_or(original.len(), |truncation| truncation.index(original.len())));
        for pair in [[&original[..], &corrupted], [&corrupted, original]] {
            let findings = content::compare_contents(pair, &mut ComparisonBudget::default());
            prop_assert_eq!(findings.is_empty(), *original == corrupted);
        }
        Ok(())
    });
    result.unwrap();
}
