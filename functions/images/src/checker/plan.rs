//! The checks that need no network, and what is left to look up after them.

use std::time::SystemTime;

use shared::exception::{Container, ExceptionTracker};
use shared::quote::Quoted;

use crate::judgement::{Check, Violation};
use crate::pod::ImageUse;
use crate::reference::Reference;
use crate::settings::{Excused, Rule, Settings};

/// An image that a rule allows so far.
pub(super) struct Plan<'a, 's> {
    pub(super) subject: ImageUse<'a>,
    pub(super) rule: &'s Rule,
    pub(super) question: Question,
}

/// What has to be looked up. Containers with the same question share its answer.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Question {
    pub(super) reference: Reference,
    pub(super) asks_signature: bool,
    pub(super) asks_findings: bool,
}

impl<'a, 's> Plan<'a, 's> {
    pub(super) fn new(
        settings: &'s Settings,
        namespace: &str,
        subject: ImageUse<'a>,
    ) -> Result<Self, Box<Violation<'a>>> {
        let refuse = |check, problem: String, remedy: &str| {
            Box::new(Violation::new(subject, check, problem, remedy))
        };
        let reference: Reference = subject.image.parse().map_err(|why| {
            let remedy = "write it as [host/]path[:tag][@digest]";
            refuse(Check::Image, format!("is not a valid reference ({why})"), remedy)
        })?;
        let repository = &reference.repository;
        let rule = settings.rule_for(namespace, repository).ok_or_else(|| {
            let remedy = format!("use an allowed repository, or add {repository} to images.rules");
            refuse(Check::Image, "is allowed by no rule in this namespace".to_owned(), &remedy)
        })?;
        if let Some(tag) = reference.tag.as_deref().filter(|tag| rule.denies_tag(tag)) {
            let problem = format!("has the denied tag {}", Quoted(tag));
            return Err(refuse(Check::Tag, problem, "use another tag, or a digest alone"));
        }
        let (asks_signature, asks_findings) = (!rule.keys.is_empty(), rule.findings.is_some());
        Ok(Self { subject, rule, question: Question { reference, asks_signature, asks_findings } })
    }

    /// Leaves out a lookup whose every result is excused, so that an exception also helps while the
    /// registry is down.
    pub(super) fn without_excused(
        mut self,
        settings: &Settings,
        namespace: &str,
        now: SystemTime,
    ) -> Self {
        let mut tracker = ExceptionTracker::new(&settings.exceptions, namespace, now);
        let mut is_excused =
            |whole: Excused| excuses(&mut tracker, self.subject, |it| *it == whole);
        self.question.asks_signature &= !is_excused(Excused::Signature);
        self.question.asks_findings &= !is_excused(Excused::AllFindings);
        self
    }

    /// The plan for pinning alone, if the image needs it.
    pub(super) fn only_resolving(self) -> Option<Self> {
        let question = Question { asks_signature: false, asks_findings: false, ..self.question };
        (self.rule.pins && question.reference.digest.is_none()).then_some(Self { question, ..self })
    }
}

/// Whether an exception that `is_about` picks is in force for this container.
pub(super) fn excuses(
    tracker: &mut ExceptionTracker<Excused>,
    ImageUse { name, image, .. }: ImageUse,
    is_about: impl Fn(&Excused) -> bool,
) -> bool {
    tracker.candidates(is_about).is_some_and(|it| tracker.excuses(&it, [Container { name, image }]))
}
