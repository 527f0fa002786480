//! Scan results in moto's ECR, for images that a real registry holds.

use serde_json::{Value, json};

use super::registry::Image;
use crate::http::Client;
use crate::{Moto, moto, scratch};

/// The account of whoever calls moto without assuming a role.
pub const ACCOUNT: &str = "123456789012";

/// One account's ECR.
pub struct Ecr<'a> {
    moto: &'a Moto,
    account: &'a str,
}

impl<'a> Ecr<'a> {
    /// The registry of `account`, in us-east-1.
    pub fn new(moto: &'a Moto, account: &'a str) -> Self {
        Self { moto, account }
    }

    /// The `ecr` key of a registry that stands for this one.
    pub fn settings(&self) -> Value {
        json!({"account": self.account, "region": "us-east-1"})
    }

    /// Lists an image, without a scan.
    pub fn add(&self, image: &Image) {
        // The repository may be there already.
        self.call("CreateRepository", &json!({"repositoryName": image.path}));
        let media_type = "application/vnd.oci.image.manifest.v1+json";
        let manifest = json!({"mediaType": media_type, "layers": [], "of": image.digest});
        let input = json!({
            "repositoryName": image.path,
            "imageManifest": manifest.to_string(),
            "imageDigest": image.digest,
            "imageTag": scratch::unique("tag"),
        });
        self.call("PutImage", &input).success();
    }

    /// Lists an image, for which `DescribeImageScanFindings` then gives `answer`.
    pub fn add_scanned(&self, image: &Image, mut answer: Value) {
        self.add(image);
        let id = json!({"imageDigest": image.digest});
        self.call("StartImageScan", &json!({"repositoryName": image.path, "imageId": id}))
            .success();
        (answer["repositoryName"], answer["imageId"]) = (json!(image.path), id);
        let url = format!("{}/moto-api/static/ecr/scan-finding-results", self.moto.url());
        let body = json!({"account_id": self.account, "results": [answer]}).to_string();
        let headers = [("content-type", "application/json")];
        assert_eq!(Client::plain().send("POST", &url, &headers, body).status, 201);
    }

    fn call(&self, action: &str, input: &Value) -> crate::http::Response {
        let headers = [
            ("authorization", &*moto::authorization("ecr")),
            ("content-type", "application/x-amz-json-1.1"),
            ("x-amz-target", &format!("AmazonEC2ContainerRegistry_V20150921.{action}")),
            ("x-moto-account-id", self.account),
        ];
        Client::plain().send("POST", self.moto.url(), &headers, input.to_string())
    }
}

/// A finished basic scan with these ids and severities.
pub fn basic(findings: &[(&str, &str)]) -> Value {
    let findings =
        findings.iter().map(|(name, severity)| json!({"name": name, "severity": severity}));
    json!({
        "imageScanStatus": {"status": "COMPLETE"},
        "imageScanFindings": {"imageScanCompletedAt": 1_790_000_000, "findings": Vec::from_iter(findings)},
    })
}
