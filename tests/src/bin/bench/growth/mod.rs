//! How cost grows with the job: with the clusters of a configuration, and the lists of an object.

mod clusters;
mod objects;

use crate::program::Binaries;

pub fn run(binaries: &Binaries) {
    clusters::run(binaries);
    objects::run(binaries);
}
