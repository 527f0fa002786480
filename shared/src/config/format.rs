//! What endpoints declare about their sections, so that this crate has to know none of them.

/// The configuration file of a webhook that an endpoint stands in for.
#[derive(Clone, Copy, Debug)]
pub struct UpstreamFormat {
    pub(super) kind: &'static str,
    pub(super) api_versions: &'static [&'static str],
    pub(super) plugin: Option<&'static str>,
}

impl UpstreamFormat {
    /// A file with this `kind`, and one of these values of `apiVersion`.
    pub const fn new(kind: &'static str, api_versions: &'static [&'static str]) -> Self {
        Self { kind, api_versions, plugin: None }
    }

    /// Also read from an apiserver's `AdmissionConfiguration`, as the settings of this plugin.
    #[cfg(feature = "unstable")]
    #[must_use]
    pub const fn of_plugin(self, name: &'static str) -> Self {
        Self { plugin: Some(name), ..self }
    }
}

/// One section. The fields are the constants of a [`Webhook`](crate::Webhook).
#[derive(Clone, Copy, Debug)]
pub struct SectionFormat {
    /// Its key.
    pub name: &'static str,
    /// Its JSON Schema.
    pub schema: &'static str,
    /// A file that can be read in its place.
    pub upstream: Option<UpstreamFormat>,
}

/// The sections that a reader of the configuration knows.
#[derive(Clone, Debug)]
pub enum Sections {
    /// Every one, as a command and the registrar do. Any other key is an error.
    All(Vec<SectionFormat>),
    /// Its own, and the names of the others, as a deployed function does. Any other key is an error.
    Named(SectionFormat, Vec<String>),
    /// Only its own. It passes over what can be another family's section.
    Own(SectionFormat),
}

impl Sections {
    /// Every one of `sections`, each once, although the endpoints of a family all declare it.
    pub fn all(sections: impl IntoIterator<Item = SectionFormat>) -> Self {
        let mut all = Vec::<SectionFormat>::new();
        for section in sections {
            if all.iter().all(|other| other.name != section.name) {
                all.push(section);
            }
        }
        Self::All(all)
    }

    /// Those whose format is known.
    pub fn known(&self) -> &[SectionFormat] {
        match self {
            Self::All(all) => all,
            Self::Named(own, _) | Self::Own(own) => std::slice::from_ref(own),
        }
    }
}
