//! Which module of a crate imports which.

use std::collections::{BTreeMap, BTreeSet};

use syn::visit::{self, Visit};
use syn::{ItemMacro, ItemMod, ItemUse, UseTree};

/// The segments of a path. A module's starts below the crate's root.
type Path = Vec<String>;

#[derive(Default)]
struct Module {
    /// What each `use` brings into scope, by the name that it has here.
    bindings: BTreeMap<String, Path>,
    /// Those, and every other path that the code spells out.
    paths: Vec<Path>,
}

pub struct Crate(BTreeMap<Path, Module>);

impl Crate {
    /// `files` are named from the `src` folder.
    pub fn parse(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let modules = files.into_iter().map(|(name, text)| {
            let segments = name.trim_end_matches(".rs").split('/');
            let path = segments.filter(|it| !["lib", "mod"].contains(it)).map(str::to_owned);
            let mut module = Module::default();
            module.visit_file(&syn::parse_file(&text).expect("the file compiles"));
            (path.collect(), module)
        });
        Self(modules.collect())
    }

    /// The imports that are part of a circle. Beside its siblings, a folder counts as one module.
    pub fn circular_imports(&self) -> Vec<String> {
        let mut edges = BTreeSet::new();
        for (from, module) in &self.0 {
            for to in module.paths.iter().filter_map(|path| self.definer(from, path)) {
                let depth = from.iter().zip(&to).take_while(|(a, b)| a == b).count() + 1;
                let [from, to] = [from, &to].map(|it| it[..depth.min(it.len())].join("::"));
                edges.extend((from != to).then_some((from, to)));
            }
        }
        let leads = |start: &String, goal: &String| {
            let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
            while let Some(next) = pending.pop() {
                let onward = edges.iter().filter(|edge| edge.0 == *next).map(|edge| &edge.1);
                pending.extend(onward.filter(|&to| seen.insert(to)));
            }
            seen.contains(goal)
        };
        let circular = edges.iter().filter(|(from, to)| leads(to, from));
        circular.map(|(from, to)| format!("crate::{from} -> crate::{to}")).collect()
    }

    /// The module that defines what `path` means in `from`, through any re-exports. `None` for an
    /// item of another crate.
    fn definer(&self, from: &Path, path: &[String]) -> Option<Path> {
        let mut module = from.clone();
        for (index, segment) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(segment)].concat();
            match segment.as_str() {
                "crate" => module.clear(),
                "super" => drop(module.pop()),
                "self" => {}
                _ if self.0.contains_key(&child) => module = child,
                _ => {
                    return match self.0[&module].bindings.get(segment) {
                        Some(target) if target[0] == *segment => None,
                        Some(target) => {
                            self.definer(&module, &[target, &path[index + 1..]].concat())
                        }
                        None => (index > 0).then_some(module),
                    };
                }
            }
        }
        Some(module)
    }
}

impl Module {
    fn add(&mut self, prefix: &[String], tree: &UseTree) {
        let with = |segment: &syn::Ident| [prefix, &[segment.to_string()]].concat();
        let (name, path) = match tree {
            UseTree::Path(step) => return self.add(&with(&step.ident), &step.tree),
            UseTree::Group(group) => return group.items.iter().for_each(|it| self.add(prefix, it)),
            UseTree::Glob(_) => return self.paths.push(prefix.to_vec()),
            UseTree::Name(leaf) if leaf.ident == "self" => {
                (prefix.last().cloned(), prefix.to_vec())
            }
            UseTree::Name(leaf) => (Some(leaf.ident.to_string()), with(&leaf.ident)),
            UseTree::Rename(leaf) => (Some(leaf.rename.to_string()), with(&leaf.ident)),
        };
        self.bindings.extend(name.map(|name| (name, path.clone())));
        self.paths.push(path);
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &ItemUse) {
        self.add(&[], &item.tree);
    }

    fn visit_item_macro(&mut self, item: &ItemMacro) {
        if item.mac.path.is_ident("unstable_use") {
            self.add(&[], &item.mac.parse_body().expect("it takes what `use` takes"));
        }
    }

    /// Inline modules are tests and sealed traits, which may use their parent.
    fn visit_item_mod(&mut self, _: &ItemMod) {}

    /// `pub(super)` is no import.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|it| it.ident.to_string()).collect());
        }
        visit::visit_path(self, path);
    }
}

#[test]
fn a_circle_is_found_through_a_re_export_and_a_folder() {
    let circles = |last: &str| {
        let files = [
            ("lib.rs", "pub use a::A;"),
            ("a.rs", "pub struct A(crate::b::B);"),
            ("b/mod.rs", "pub use c::B;"),
            ("b/c.rs", "pub struct B;"),
            ("b/d.rs", last),
        ];
        Crate::parse(files.map(|(name, text)| (name.into(), text.into()))).circular_imports()
    };
    assert_eq!(circles("use super::B;"), [""; 0]);
    assert_eq!(circles("use crate::A;"), ["crate::a -> crate::b", "crate::b -> crate::a"]);
}
