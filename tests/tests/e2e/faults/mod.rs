//! Pods created through an apiserver that calls the function, while what the function needs is broken.

mod burst;
mod fixture;
mod lookups;
mod rotation;
mod secrets;
