//! Parses the relationship fields of a package, such as `Depends: a (>= 1) | b:any, c`.

use super::version::{compare_versions, is_valid_version};
use anyhow::{Context, Result};
use std::cmp::Ordering::{self, Equal, Greater, Less};

/// The operators, each before its prefixes, with the orderings that satisfy them. `<` and `>` are obsolete, and
/// inclusive.
const OPERATORS: [(&str, &[Ordering]); 7] = [
    ("<<", &[Less]),
    ("<=", &[Less, Equal]),
    ("<", &[Less, Equal]),
    ("=", &[Equal]),
    (">>", &[Greater]),
    (">=", &[Greater, Equal]),
    (">", &[Greater, Equal]),
];

#[derive(Clone, Copy)]
pub struct Relation<'a> {
    pub name: &'a str,
    /// An architecture, `any` or `native`.
    pub qualifier: Option<&'a str>,
    pub version: Option<&'a str>,
    accepted_orderings: &'static [Ordering],
}

impl<'a> Relation<'a> {
    /// A relation to exactly `version`, or to any version.
    pub fn new(name: &'a str, version: Option<&'a str>) -> Self {
        Self { name, qualifier: None, version, accepted_orderings: &[Equal] }
    }

    pub fn parse(text: &'a str) -> Result<Self> {
        Self::parse_trimmed(text.trim()).with_context(|| format!("invalid relationship {:?}", text.trim()))
    }

    fn parse_trimmed(text: &'a str) -> Option<Self> {
        let mut relation = Self::new(text, None);
        if let Some((name, constraint)) = text.split_once('(') {
            let constraint = constraint.strip_suffix(')')?.trim();
            let (operator, orderings) = OPERATORS.into_iter().find(|(operator, _)| constraint.starts_with(operator))?;
            let version = Some(constraint[operator.len()..].trim()).filter(|version| is_valid_version(version))?;
            relation = Self { accepted_orderings: orderings, ..Self::new(name.trim(), Some(version)) };
        }
        if let Some((name, qualifier)) = relation.name.split_once(':') {
            relation = Self { name, qualifier: Some(qualifier), ..relation };
        }
        let is_valid_character = |c: char| c.is_ascii_alphanumeric() || "+-._".contains(c);
        (!relation.name.is_empty() && relation.name.chars().all(is_valid_character)).then_some(relation)
    }

    /// `version` is `None` for an unversioned `Provides`, which satisfies only an unversioned relation.
    pub fn accepts_version(&self, version: Option<&str>) -> bool {
        self.version.is_none_or(|bound| {
            version.is_some_and(|version| self.accepted_orderings.contains(&compare_versions(version, bound)))
        })
    }
}

/// Splits a field at its commas.
pub fn split_clauses(field: &str) -> impl Iterator<Item = &str> {
    field.split(',').map(str::trim).filter(|clause| !clause.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_operator_accepts_its_versions() {
        for (operator, expected) in [("<<", "1"), ("<=", "12"), ("=", "2"), (">=", "23"), (">>", "3"), (">", "23")] {
            let text = format!("a:any ( {operator}2 )");
            let relation = Relation::parse(&text).unwrap();
            let accepted = ["1", "2", "3"].into_iter().filter(|version| relation.accepts_version(Some(version)));
            assert_eq!(accepted.collect::<String>(), expected);
            assert_eq!((relation.name, relation.qualifier), ("a", Some("any")));
            assert!(!relation.accepts_version(None));
        }
    }

    #[test]
    fn malformed_relations_are_rejected() {
        for text in ["", "a b", "a (1)", "a (>= )", "a (>= 1", "(= 1)", "a [amd64]"] {
            assert!(Relation::parse(text).is_err(), "{text}");
        }
    }
}
