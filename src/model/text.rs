//! Text for messages.

const MAX_SUGGESTIONS: usize = 3;
const MAX_EDIT_DISTANCE: usize = 5;

/// Removes escape sequences and control characters, except tabs, so that `line` cannot control a terminal.
pub fn strip_control_characters(line: &str) -> String {
    console::strip_ansi_codes(line).chars().filter(|&c| !c.is_control() || c == '\t').collect()
}

/// Formats a "did you mean" hint with the `candidates` closest to the mistyped `word`, if any is close.
pub fn suggest_similar(word: &str, candidates: impl IntoIterator<Item = String>) -> Option<String> {
    let word = word.to_lowercase();
    let compute_distance = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        if candidate.ends_with(&format!("/{word}")) { 1 } else { strsim::damerau_levenshtein(&word, &candidate) }
    };
    let mut ranked: Vec<_> =
        candidates.into_iter().map(|candidate| (compute_distance(&candidate), candidate)).collect();
    ranked.sort();
    let min_distance = ranked.first()?.0;
    let max_distance = (word.len() / 3).clamp(1, MAX_EDIT_DISTANCE).min(min_distance + 1);
    let suggestions: Vec<_> = ranked
        .iter()
        .take(MAX_SUGGESTIONS)
        .filter(|(distance, _)| *distance <= max_distance)
        .map(|(_, candidate)| format!("`{candidate}`"))
        .collect();
    (!suggestions.is_empty()).then(|| format!("did you mean {}?", suggestions.join(" or ")))
}
