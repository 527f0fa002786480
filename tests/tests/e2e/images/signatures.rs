//! Signatures that cosign made, and what only looks like them.

use harness::{process, programs};

use super::*;

const FORMATS: [Format; 2] = [Format::Legacy, Format::Bundle];

#[test]
fn a_signature_counts_in_either_format_but_only_by_a_listed_key_and_for_its_own_digest() {
    let signed_by_key = [&*LEGACY, &*BUNDLED];
    let mut refused = vec![UNSIGNED.clone()];
    for (format, image) in FORMATS.into_iter().zip(signed_by_key) {
        refused.extend([signed(&OTHER_KEY, format), with_signature_of(image, format)]);
    }
    for front in [front(Call::forward), front(Call::forward_with_referrers)] {
        let server = serve(&signed_section(&front));
        for image in signed_by_key.map(|image| front.pinned(image)) {
            let verdict = validate(&server, &image);
            assert_allowed(&verdict);
            let signed = format!(r#"container "app": image "{image}" by {}"#, KEY.public.display());
            assert_eq!(verdict["auditAnnotations"]["signed"], signed);
        }
        for image in refused.iter().map(|image| front.pinned(image)) {
            assert_unsigned(&validate(&server, &image), &image);
        }
    }
}

#[test]
fn one_good_signature_among_others_is_enough_on_any_page() {
    let front = front(Call::forward_with_referrers);
    let server = serve(&signed_section(&front));
    for format in FORMATS {
        for keys in [[&KEY, &OTHER_KEY], [&OTHER_KEY, &KEY]] {
            let image = new_image();
            keys.iter().for_each(|key| key.sign(format, &[&image]));
            assert_allowed(&validate(&server, &front.pinned(&image)));
        }
    }
    assert!(front.take_calls().iter().any(|call| call.target.ends_with("?page=1")));
}

#[test]
fn an_attestation_is_no_signature_whatever_its_annotation_says() {
    let (front, image) = (front(Call::forward), new_image());
    let (server, name) = (serve(&signed_section(&front)), front.pinned(&image));
    KEY.attest_failure(&image);
    assert_unsigned(&validate(&server, &name), &name);

    let mut index = REGISTRY.manifest(&image.path, &image.digest_tag());
    let mut manifest = REGISTRY.manifest(&image.path, text(&index["manifests"][0]["digest"]));
    manifest["annotations"]["dev.sigstore.bundle.predicateType"] =
        json!("https://sigstore.dev/cosign/sign/v1");
    let digest = REGISTRY.put_manifest(&image.path, "relabelled", &manifest);
    index["manifests"] = json!([{"mediaType": manifest["mediaType"], "digest": digest, "size": manifest.to_string().len()}]);
    REGISTRY.put_manifest(&image.path, &image.digest_tag(), &index);
    front.take_calls();
    assert_unsigned(&validate(&server, &name), &name);
    assert!(front.take_calls().iter().any(|call| call.target.contains("/blobs/")), "it was read");
}

#[test]
fn signing_an_index_does_not_sign_its_children() {
    let (front, child) = (front(Call::forward), new_image());
    let index = REGISTRY.push_index("all", &[&child], &[]);
    KEY.sign(Format::Bundle, &[&index]);
    let server = serve(&signed_section(&front));
    assert_allowed(&validate(&server, &front.pinned(&index)));
    assert_unsigned(&validate(&server, &front.pinned(&child)), &front.pinned(&child));
}

#[test]
fn p_384_and_rsa_keys_work_from_files_as_windows_saves_them() {
    let script = "from cryptography.hazmat.primitives import serialization as s
from cryptography.hazmat.primitives.asymmetric import ec, rsa
for key in ec.generate_private_key(ec.SECP384R1()), rsa.generate_private_key(65537, 2048):
    print(key.private_bytes(s.Encoding.PEM, s.PrivateFormat.PKCS8, s.NoEncryption()).decode())";
    let printed = process::run(programs::sam_python().args(["-c", script])).success();
    let keys: Vec<_> = printed.trim().split("\n\n").map(Key::import).collect();
    let [p_384, rsa] = [0, 1]
        .map(|at| format!("\u{feff}{}", scratch::read(&keys[at].public).replace('\n', "\r\n")));
    let utf_16: Vec<_> = rsa.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let signers = [scratch::file("a.pub", p_384), scratch::file("b.pub", utf_16)]
        .map(|it| json!({"key": it}));

    let front = front(Call::forward);
    let server = serve(&front.section(json!({"signedBy": signers})));
    for (key, format) in keys.iter().flat_map(|key| FORMATS.map(|format| (key, format))) {
        assert_allowed(&validate(&server, &front.pinned(&signed(key, format))));
    }
}

#[test]
fn a_signature_is_remembered_for_its_rule_and_the_lack_of_one_is_not() {
    let (front, image) = (front(Call::forward), new_image());
    let mut section = signed_section(&front);
    let strict = json!({"namespaces": ["bank"], "signedBy": [{"key": OTHER_KEY.public}]});
    section["rules"] = json!([front.section(strict)["rules"][0], section["rules"][0]]);
    let (server, name) = (serve(&section), front.pinned(&image));
    assert_unsigned(&validate(&server, &name), &name);
    KEY.sign(Format::Bundle, &[&image]);
    assert_allowed(&validate(&server, &name));

    front.take_calls();
    assert_eq!(pin(&server, &creation(&name)), pod_with(&[&name]));
    assert_allowed(&validate(&server, &name));
    assert!(!front.take_calls().iter().any(|call| call.target.contains("/blobs/")));
    let in_bank = server.review(VALIDATE, &Review::create("bank", pod_with(&[&name])));
    assert_mentions(refusal(&in_bank), &format!("no signature by {}", OTHER_KEY.public.display()));

    let forgetful = serve(&merged(section, json!({"cacheSeconds": 0})));
    for _ in 0..2 {
        front.take_calls();
        assert_allowed(&validate(&forgetful, &name));
        assert!(front.take_calls().iter().any(|call| call.target.contains("/blobs/")));
    }
}

#[test]
fn a_repeated_review_needs_no_registry() {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
    static IS_DOWN: AtomicBool = AtomicBool::new(false);
    let front = front(|call| if IS_DOWN.load(SeqCst) { Answer::Reset } else { call.forward() });
    let (server, name) = (serve(&signed_section(&front)), front.pinned(&BUNDLED));
    assert_allowed(&validate(&server, &name));
    IS_DOWN.store(true, SeqCst);
    assert_allowed(&validate(&server, &name));
    assert_fails(&validate(&server, &front.pinned(&LEGACY)), "the connection broke");
}
