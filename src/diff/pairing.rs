//! Matches two lists of members, sections, symbols or lines by name.

use std::collections::HashMap;

use super::{escape, report::Side};

pub struct Pairing<'a, T> {
    /// In the order of side A.
    pub matched: Vec<[&'a T; 2]>,
    /// The items that are only in A, and those that are only in B.
    pub unmatched: [Vec<&'a T>; 2],
    /// The names at the first position where the order of the matched items differs.
    pub first_reordered: Option<[String; 2]>,
}

impl<'a, T> Pairing<'a, T> {
    /// Names may repeat, as they do in `ar` archives. The nth occurrence in `a` matches the nth occurrence in `b`.
    pub fn match_by_name([a, b]: [&'a [T]; 2], get_name: impl Fn(&'a T) -> &'a [u8]) -> Self {
        // For each name, a linked list of its unmatched indices in `b`.
        let mut list_heads = HashMap::with_capacity(b.len());
        let mut next_indices = vec![None; b.len()];
        for (index, item) in b.iter().enumerate().rev() {
            next_indices[index] = list_heads.insert(get_name(item), Some(index)).flatten();
        }

        let mut matched = Vec::new();
        let mut only_in_a = Vec::new();
        let mut is_matched = vec![false; b.len()];
        for item in a {
            if let Some(head) = list_heads.get_mut(get_name(item))
                && let Some(index) = *head
            {
                *head = next_indices[index];
                is_matched[index] = true;
                matched.push([item, &b[index]]);
            } else {
                only_in_a.push(item);
            }
        }

        let matched_in_b = (0..b.len()).filter(|&index| is_matched[index]).map(|index| &b[index]);
        let only_in_b = (0..b.len()).filter(|&index| !is_matched[index]).map(|index| &b[index]).collect();
        let first_reordered = matched
            .iter()
            .zip(matched_in_b)
            .map(|([item_a, _], item_b)| [get_name(item_a), get_name(item_b)])
            .find(|[a, b]| a != b)
            .map(|names| names.map(|name| escape::format_excerpt(name, 0)));
        Self { matched, unmatched: [only_in_a, only_in_b], first_reordered }
    }

    /// Yields each unmatched item with the side that has it.
    pub fn iter_unmatched(&self) -> impl Iterator<Item = (&'a T, Side)> {
        self.unmatched.iter().zip(Side::BOTH).flat_map(|(items, side)| items.iter().map(move |&item| (item, side)))
    }

    pub fn is_fully_matched(&self) -> bool {
        self.unmatched.iter().all(Vec::is_empty)
    }
}
