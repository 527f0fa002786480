//! The chart's files that `helm template` names in its output.

/// From which line on each `# Source:` comment holds. The next `---` ends it.
#[derive(Default)]
pub struct HelmSources(Vec<(usize, Option<String>)>);

impl HelmSources {
    pub fn read(text: &str) -> Self {
        let change = |(number, line): (usize, &str)| match line.strip_prefix("# Source: ") {
            Some(file) => Some((number, Some(file.trim().into()))),
            None => line.starts_with("---").then_some((number, None)),
        };
        Self((1..).zip(text.lines()).filter_map(change).collect())
    }

    pub fn at(&self, line: usize) -> Option<&str> {
        let passed = self.0.partition_point(|(first, _)| *first <= line);
        self.0[..passed].last()?.1.as_deref()
    }
}
