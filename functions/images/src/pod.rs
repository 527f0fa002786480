//! The images of a pod, and where each of them is.

use std::collections::HashMap;
use std::fmt;

use shared::quote::Quoted;
use shared::work;

use crate::reference::{Reference, pinned};

shared::view! {
    /// A pod or its template, as far as images go.
    pub struct Pod {
        spec: Spec,
    }

    struct Spec {
        init_containers: Vec<Container>,
        containers: Vec<Container>,
        ephemeral_containers: Vec<Container>,
        volumes: Vec<Volume>,
    }

    struct Container {
        name: String,
        image: String,
    }

    struct Volume {
        name: String,
        image: Option<ImageVolume>,
    }

    struct ImageVolume {
        reference: String,
    }
}

const VOLUMES: &str = "volumes";

/// One container or volume, with its image. It displays as `container "app": image "nginx"`.
#[derive(Clone, Copy, Debug)]
pub struct ImageUse<'a> {
    /// The key in the pod's `spec` of the list that it is in.
    pub list: &'static str,
    index: usize,
    /// The container's or volume's name.
    pub name: &'a str,
    /// The image, as written.
    pub image: &'a str,
}

impl Pod {
    /// Every container and image volume.
    pub fn images(&self) -> Vec<ImageUse<'_>> {
        let Spec { init_containers, containers, ephemeral_containers, volumes } = &self.spec;
        let lists = [
            ("initContainers", init_containers),
            ("containers", containers),
            ("ephemeralContainers", ephemeral_containers),
        ];
        let containers = lists.into_iter().flat_map(|(list, containers)| {
            let all = containers.iter().enumerate();
            all.map(move |(index, it)| ImageUse { list, index, name: &it.name, image: &it.image })
        });
        let volumes = volumes.iter().enumerate().filter_map(|(index, volume)| {
            let image = &volume.image.as_ref()?.reference;
            Some(ImageUse { list: VOLUMES, index, name: &volume.name, image })
        });
        let all: Vec<_> = containers.chain(volumes).collect();
        work::count(all.len());
        all
    }

    /// The images that differ from those of the same list and name in `old`, each with the old one.
    pub(crate) fn changed_images<'a>(
        &'a self,
        old: &'a Self,
    ) -> Vec<(ImageUse<'a>, Option<&'a str>)> {
        let old: HashMap<_, _> =
            old.images().into_iter().map(|it| ((it.list, it.name), it.image)).collect();
        let pairs = self.images().into_iter().map(|it| (it, old.get(&(it.list, it.name)).copied()));
        pairs.filter(|(new, old)| *old != Some(new.image)).collect()
    }
}

impl<'a> ImageUse<'a> {
    /// A container that stands for itself, and is in no particular pod.
    pub fn container(name: &'a str, image: &'a str) -> Self {
        Self { list: "containers", index: 0, name, image }
    }

    /// The image with the digest from its container's `imageID`, if it has none of its own.
    ///
    /// A runtime may name another repository with the same content, whose digest can differ.
    pub fn as_running(&self, image_id: &str) -> Option<String> {
        let running: Reference = image_id.rsplit("://").next()?.parse().ok()?;
        let written: Reference = self.image.parse().ok()?;
        // A volume may have a container's name, and has no status of its own.
        let applies = self.list != VOLUMES
            && written.digest.is_none()
            && written.repository == running.repository;
        running.digest.filter(|_| applies).map(|digest| pinned(self.image, &digest))
    }

    /// The JSON pointer to the image, from the pod.
    pub(crate) fn pointer(&self) -> String {
        let field = if self.list == VOLUMES { "image/reference" } else { "image" };
        format!("/spec/{}/{}/{field}", self.list, self.index)
    }
}

impl fmt::Display for ImageUse<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let noun = match self.list {
            "initContainers" => "init container",
            "ephemeralContainers" => "ephemeral container",
            VOLUMES => "volume",
            _ => "container",
        };
        write!(out, "{noun} {}: image {}", shortened(self.name), shortened(self.image))
    }
}

/// Quotes text, and cuts it off where it is longer than any valid reference.
fn shortened(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(460)];
    format!("{}{}", Quoted(start), if start.len() < text.len() { "..." } else { "" })
}
