//! A measure of Ravelin, beside the peer's and against its target.

use crate::markdown::{self, NONE, amount, figure, outcome};
use crate::statistics::{Spread, median};

/// One figure per round for each side, and none for a side that was not run. Less is better.
pub struct Comparison {
    pub measure: String,
    pub unit: &'static str,
    pub peer: Vec<f64>,
    pub ours: Vec<f64>,
    /// The least that the peer's figure divided by ours may be.
    pub target: Option<f64>,
}

impl Comparison {
    pub fn ratio(&self) -> Option<Spread> {
        let are_both_run = !self.peer.is_empty() && !self.ours.is_empty();
        are_both_run.then(|| Spread::of_ratios(&self.peer, &self.ours))
    }

    /// `None` if what the target needs was not run.
    pub fn is_met(&self) -> Option<bool> {
        Some(self.ratio()?.median >= self.target?)
    }

    pub fn cell(&self, samples: &[f64]) -> String {
        if samples.is_empty() { "not run".to_owned() } else { amount(median(samples), self.unit) }
    }

    pub fn target_text(&self) -> String {
        self.target.map_or(NONE.to_owned(), |times| format!("{times}×"))
    }

    fn row(&self) -> [String; 7] {
        let spread = self.ratio().filter(|_| self.ours.len() > 1);
        [
            self.measure.clone(),
            self.cell(&self.peer),
            self.cell(&self.ours),
            self.ratio().map_or(NONE.to_owned(), |ratio| format!("{}×", figure(ratio.median))),
            spread.map_or(NONE.to_owned(), markdown::range),
            self.target_text(),
            self.is_met().map_or(NONE, outcome).to_owned(),
        ]
    }
}

pub fn table(comparisons: &[Comparison]) {
    let head = ["Measure", "Peer", "Ravelin", "Ratio", "Spread", "Target", "Result"];
    let rows = comparisons.iter().map(Comparison::row);
    if comparisons.iter().any(|comparison| comparison.target.is_some()) {
        markdown::table(head, rows);
    } else {
        markdown::table(without_target(head), rows.map(without_target));
    }
}

fn without_target<T>([measure, peer, ours, ratio, spread, ..]: [T; 7]) -> [T; 5] {
    [measure, peer, ours, ratio, spread]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(peer: &[f64], ours: &[f64], target: f64) -> String {
        let (peer, ours, target) = (peer.to_vec(), ours.to_vec(), Some(target));
        Comparison { measure: "Start".to_owned(), unit: "ms", peer, ours, target }.row().join("|")
    }

    #[test]
    fn a_ratio_is_judged_by_its_median() {
        let peer = [60.0; 3];
        let met = row(&peer, &[4.0, 3.0, 6.0], 15.0);
        assert_eq!(met, "Start|60.0 ms|4.00 ms|15.0×|10.0 to 20.0|15×|met");
        let missed = row(&peer, &[5.0, 3.0, 6.0], 15.0);
        assert_eq!(missed, "Start|60.0 ms|5.00 ms|12.0×|10.0 to 20.0|15×|missed");
    }

    #[test]
    fn what_was_not_run_is_not_judged() {
        assert_eq!(row(&[], &[4.0], 15.0), "Start|not run|4.00 ms|–|–|15×|–");
        assert_eq!(row(&[9.0], &[], 1.5), "Start|9.00 ms|not run|–|–|1.5×|–");
    }
}
