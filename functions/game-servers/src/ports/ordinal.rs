//! Ports that follow from a pod's set and ordinal, with no look at a ledger.

use shared::names::stable_hash;

use crate::objects::Pod;

/// `count` of the `usable` ports, which differ among the pods of one set until the set alone has
/// used them all.
pub(crate) fn by_ordinal(pod: &Pod, count: usize, usable: &[u16]) -> Vec<u16> {
    let size = usable.len().max(1) as u64;
    let offset = stable_hash(&format!("{}/{}", pod.metadata.namespace, pod.set_name())) % size;
    let first = (offset + pod.ordinal() % size * count as u64) % size;
    usable.iter().copied().cycle().skip(first as usize).take(count).collect()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn a_set_covers_the_range_before_its_ports_repeat() {
        let usable: Vec<_> = (100..130).collect();
        let of = |ordinal: u64| {
            let mut pod = Pod::default();
            pod.metadata.name = format!("a-{ordinal}");
            by_ordinal(&pod, 3, &usable)
        };
        assert_eq!((0..10).flat_map(of).collect::<BTreeSet<_>>().len(), 30);
        assert_eq!(of(u64::MAX).len(), 3);
    }
}
