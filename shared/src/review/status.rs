//! Why something was refused.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{StatusCause, StatusDetails};
use serde::Serialize;

/// The reason for a refusal, as in a Kubernetes `Status`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Status {
    /// What the user reads.
    pub message: String,
    /// What programs and kubectl branch on, such as `Forbidden`.
    pub reason: String,
    /// The object concerned, and the fields at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    details: Option<Box<StatusDetails>>,
    /// The HTTP status that the apiserver gives its client.
    pub code: u16,
}

impl Status {
    /// A status with the reason that Kubernetes pairs with `code`.
    pub fn new(code: u16, message: impl Into<String>) -> Self {
        let reason = match code {
            400 => "BadRequest",
            401 => "Unauthorized",
            403 => "Forbidden",
            404 => "NotFound",
            408 | 504 => "Timeout",
            413 => "RequestEntityTooLarge",
            422 => "Invalid",
            500 => "InternalError",
            _ => "",
        };
        Self { message: message.into(), reason: reason.to_owned(), details: None, code }
    }

    /// A 500, worded as an apiserver words its own.
    pub fn internal_error(cause: &str) -> Self {
        Self::new(500, format!("Internal error occurred: {cause}"))
            .with_cause(StatusCause { message: Some(cause.to_owned()), ..Default::default() })
    }

    /// The status with which an apiserver's own admission plugins refuse `request`.
    #[cfg(feature = "unstable")]
    pub fn forbidden(request: &super::request::Request, code: u16, cause: &str) -> Self {
        let resource = request.request_resource.as_ref().unwrap_or(&request.resource);
        let (kind, name) =
            (format!("{}.{}", resource.resource, resource.group), request.object_name());
        let named = if name.is_empty() {
            String::new()
        } else {
            format!(" {}", crate::quote::Quoted(&name))
        };
        let message = format!("{}{named} is forbidden: {cause}", kind.trim_end_matches('.'));
        let mut status = Self::new(code, message).about(&resource.resource, &name);
        status.details.get_or_insert_default().group =
            Some(resource.group.clone()).filter(|it| !it.is_empty());
        status
    }

    /// Names the object that was refused. An empty name is left out.
    #[must_use]
    pub fn about(mut self, kind: &str, name: &str) -> Self {
        let details = self.details.get_or_insert_default();
        details.kind = Some(kind.to_owned());
        details.name = (!name.is_empty()).then(|| name.to_owned());
        self
    }

    /// Adds a field that has a value it may not have. kubectl prints these in place of the message.
    #[must_use]
    pub fn with_invalid_field(self, field: String, message: String) -> Self {
        let reason = Some("FieldValueInvalid".to_owned());
        self.with_cause(StatusCause { field: Some(field), message: Some(message), reason })
    }

    /// The object concerned, and the fields at fault.
    #[cfg(feature = "unstable")]
    pub fn details_mut(&mut self) -> &mut Option<Box<StatusDetails>> {
        &mut self.details
    }

    fn with_cause(mut self, cause: StatusCause) -> Self {
        self.details.get_or_insert_default().causes.get_or_insert_default().push(cause);
        self
    }

    /// The status as a whole HTTP body, whose message an apiserver passes on to its user.
    pub(crate) fn to_document(&self) -> Vec<u8> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Document<'a> {
            kind: &'static str,
            api_version: &'static str,
            #[serde(flatten)]
            status: OnWire<'a>,
        }
        serde_json::to_vec(&Document { kind: "Status", api_version: "v1", status: self.on_wire() })
            .expect("a status is strings and numbers")
    }

    pub(crate) fn on_wire(&self) -> OnWire<'_> {
        OnWire { metadata: Empty {}, status: "Failure", rest: self }
    }
}

#[derive(Serialize)]
pub(crate) struct OnWire<'a> {
    metadata: Empty,
    status: &'static str,
    #[serde(flatten)]
    rest: &'a Status,
}

#[derive(Serialize)]
struct Empty {}
