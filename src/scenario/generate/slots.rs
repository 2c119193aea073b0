//! The places in a tool's arguments that each take one string, number or choice.

use indexmap::IndexMap;
use serde_json::Value;

use super::node::{self, Member, Node, Purpose, Shape};
use super::{Input, unwrap_stand_ins};
use crate::caller::Calls;
use crate::protocol::json;
use crate::record::Omission;

const MOST_SLOTS: usize = 60;
const MOST_CHOICES: usize = 8;

pub(crate) struct Slots {
    /// The required arguments, with plain values.
    pub required: Value,
    /// The plain value of each optional argument.
    pub optional: IndexMap<String, Value>,
    pub list: Vec<Slot>,
}

#[derive(Clone)]
pub(crate) struct Slot {
    pub pointer: String,
    /// The argument that it is, or lies in.
    pub argument: String,
    /// Its own name and description. An item of a list has those of the list.
    pub name: String,
    pub about: String,
    pub plain: Value,
    /// The other values that the schema lists for it.
    pub listed: Vec<Value>,
}

impl Input<'_> {
    pub(crate) fn slots(self, calls: &Calls) -> Result<Slots, Omission> {
        let root = node::read(self.schema, Purpose::of_variations(calls))?;
        let mut slots =
            Slots { required: sendable(&root), optional: IndexMap::new(), list: Vec::new() };
        for member in members(&root) {
            if !member.is_required {
                slots.optional.insert(member.name.clone(), sendable(&member.node));
            }
            slots.add(&member.node, json::pointer_step(&member.name), member, &member.name);
        }
        Ok(slots)
    }
}

fn members(node: &Node) -> &[Member] {
    match &node.shape {
        Shape::Object(members) => members,
        Shape::Union(branches) => members(&branches[0]),
        _ => &[],
    }
}

fn sendable(node: &Node) -> Value {
    let mut value = node.plain();
    unwrap_stand_ins(&mut value, &mut "/".into(), &mut Vec::new());
    value
}

impl Slots {
    fn add(&mut self, node: &Node, pointer: String, holder: &Member, argument: &str) {
        let listed = match &node.shape {
            _ if self.list.len() == MOST_SLOTS => return,
            Shape::Union(branches) => return self.add(&branches[0], pointer, holder, argument),
            Shape::List(list) => {
                for (place, item) in list.nodes(list.plain_length.min(3)).enumerate() {
                    self.add(item, format!("{pointer}/{place}"), holder, argument);
                }
                return;
            }
            Shape::Object(members) => {
                for it in members.iter().filter(|it| it.is_required) {
                    self.add(
                        &it.node,
                        pointer.clone() + &json::pointer_step(&it.name),
                        it,
                        argument,
                    );
                }
                return;
            }
            Shape::Choice(choices) => choices,
            Shape::Number(_) | Shape::Text(_) => &node.examples,
        };
        let (plain, name, about) = (sendable(node), holder.name.clone(), holder.about.clone());
        let listed = listed.iter().filter(|it| **it != plain).take(MOST_CHOICES).cloned().collect();
        self.list.push(Slot { pointer, argument: argument.into(), name, about, plain, listed });
    }
}
