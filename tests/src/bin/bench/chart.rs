//! The ratios against their targets, as SVG.

use crate::comparison::Comparison;
use crate::markdown::{figure, outcome};
use crate::statistics::Spread;

const WIDTH: f64 = 880.0;
const LEFT: f64 = 330.0;
const RIGHT: f64 = 730.0;
const TOP: f64 = 76.0;
const ROW: f64 = 44.0;

/// The chart brings its own background, so that it reads the same on light and dark pages.
const STYLE: &str = "text{font:13px system-ui,sans-serif;fill:#1f2328}\
    .title{font-size:16px;font-weight:600}.note{font-size:11.5px;fill:#59636e}\
    .ratio{font-weight:600}.grid{stroke:#d1d9e0}.spread{stroke:#1f2328;stroke-width:1.2;fill:none}\
    .target{fill:#1f2328}.met{fill:#54aeff}.missed{fill:#fb8f44}";

/// A logarithmic axis that starts at 1, where both are equal.
struct Axis {
    ticks: Vec<f64>,
}

impl Axis {
    fn up_to(largest: f64) -> Self {
        let steps = (0..).flat_map(|power| [1.0, 2.0, 5.0].map(|step| step * 10_f64.powi(power)));
        let below = steps.clone().take_while(|&tick| tick < largest).count();
        Self { ticks: steps.take(below.max(1) + 1).collect() }
    }

    fn x(&self, ratio: f64) -> f64 {
        (LEFT + (RIGHT - LEFT) * ratio.max(1.0).log(self.ticks[self.ticks.len() - 1])).round()
    }
}

/// Draws those comparisons that have both sides and a target.
pub fn draw(comparisons: &[Comparison]) -> String {
    let bars: Vec<_> = comparisons.iter().filter_map(Bar::of).collect();
    let axis =
        Axis::up_to(bars.iter().map(|bar| bar.ratio.high.max(bar.target)).fold(1.0, f64::max));
    let bottom = TOP + ROW * bars.len() as f64;
    let height = bottom + 34.0;

    let title = "How many times lighter Ravelin is than upstream's Pod Security webhook";
    let legend = "Bars are medians, whiskers the 10th to 90th percentile of the rounds, and \
        triangles the targets. Measured locally, not on Lambda.";
    let mut svg = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" role="img">"#
        ),
        format!("<title>{title}</title><style>{STYLE}</style>"),
        format!(r##"<rect width="{WIDTH}" height="{height}" rx="8" fill="#fff"/>"##),
        text(20.0, 32.0, "title", title),
        text(20.0, 52.0, "note", legend),
    ];
    for &tick in &axis.ticks {
        let (x, y) = (axis.x(tick), bottom + 18.0);
        svg.push(format!(r#"<path class="grid" d="M{x} {TOP}V{bottom}"/>"#));
        svg.push(format!(
            r#"<text x="{x}" y="{y}" class="note" text-anchor="middle">{tick}×</text>"#
        ));
    }
    for (index, bar) in bars.iter().enumerate() {
        svg.extend(bar.draw(&axis, TOP + ROW * (index as f64 + 0.5)));
    }
    svg.join("\n") + "\n</svg>\n"
}

struct Bar<'a> {
    comparison: &'a Comparison,
    ratio: Spread,
    /// As a ratio.
    target: f64,
    is_met: bool,
}

impl<'a> Bar<'a> {
    fn of(comparison: &'a Comparison) -> Option<Self> {
        let ratio = comparison.ratio()?;
        let target = comparison.target?;
        Some(Self { comparison, ratio, target, is_met: comparison.is_met()? })
    }

    fn draw(&self, axis: &Axis, y: f64) -> [String; 7] {
        let Self { comparison: it, ratio, .. } = self;
        let [low, end, high, target] =
            [ratio.low, ratio.median, ratio.high, self.target].map(|ratio| axis.x(ratio));
        let result = outcome(self.is_met);
        let figures = format!("{} against {}", it.cell(&it.ours), it.cell(&it.peer));
        [
            text(20.0, y - 2.0, "", &it.measure.replace('`', "")),
            text(20.0, y + 13.0, "note", &figures),
            format!(r#"<path class="{result}" d="M{LEFT} {}H{end}v18H{LEFT}z"/>"#, y - 7.0),
            format!(r#"<path class="spread" d="M{low} {}v8m0 -4H{high}m0 -4v8"/>"#, y - 2.0),
            format!(r#"<path class="target" d="M{target} {}l-5 -8h10z"/>"#, y - 7.0),
            text(RIGHT + 16.0, y - 2.0, "ratio", &format!("{}×", figure(ratio.median))),
            text(RIGHT + 16.0, y + 13.0, "note", &format!("target {}, {result}", it.target_text())),
        ]
    }
}

fn text(x: f64, y: f64, class: &str, content: &str) -> String {
    format!(r#"<text x="{x}" y="{y}" class="{class}">{content}</text>"#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bar_ends_at_its_ratio_and_shows_a_miss() {
        let comparison = |peer: &[f64]| Comparison {
            measure: "Start".to_owned(),
            unit: "ms",
            peer: peer.to_vec(),
            ours: vec![4.0],
            target: Some(100.0),
        };
        let svg = draw(&[comparison(&[40.0]), comparison(&[])]);
        let middle = (LEFT + RIGHT) / 2.0;
        assert!(svg.contains(&format!(r#"class="missed" d="M{LEFT} 91H{middle}v"#)), "{svg}");
        assert!(svg.contains(&format!(r#"class="target" d="M{RIGHT} "#)), "{svg}");
        assert_eq!(svg.matches(">Start<").count(), 1);
    }
}
