//! Trees that can be linked and cut in amortised O(log n), kept as their Euler tours in splay trees.
//!
//! A tour is a cyclic sequence with one node for each vertex, and two for each edge: the arc there and
//! the arc back. Cutting an edge removes its arcs, and leaves what lies between them as one tour and
//! the rest as another. Any node can carry flags, which are found without a walk over the tour.

/// A node of some tour. The arcs of one edge are `arc` and `arc + 1`.
pub(super) type NodeId = u32;
pub(super) const NONE: NodeId = 0;

/// Set for the nodes of vertices. The other bits are the caller's.
pub(super) const VERTEX: u8 = 1;

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    parent: NodeId,
    children: [NodeId; 2],
    /// The vertices in its splay subtree.
    vertices: u32,
    flags: u8,
    flags_below: u8,
    /// The caller's.
    pub value: u32,
    pub above: NodeId,
}

pub(super) struct Tours {
    /// The first stands for no node, and stays empty.
    nodes: Vec<Node>,
    free_arcs: Vec<NodeId>,
}

impl Default for Tours {
    fn default() -> Self {
        Self { nodes: vec![Node::default()], free_arcs: Vec::new() }
    }
}

impl std::ops::Index<NodeId> for Tours {
    type Output = Node;

    #[inline]
    fn index(&self, node: NodeId) -> &Node {
        &self.nodes[node as usize]
    }
}

impl std::ops::IndexMut<NodeId> for Tours {
    #[inline]
    fn index_mut(&mut self, node: NodeId) -> &mut Node {
        &mut self.nodes[node as usize]
    }
}

impl Tours {
    /// A tree of one vertex.
    pub(super) fn new_vertex(&mut self, value: u32) -> NodeId {
        self.add([Node {
            vertices: 1,
            flags: VERTEX,
            flags_below: VERTEX,
            value,
            ..Node::default()
        }])
    }

    /// The arcs of an edge, which are in no tour yet. The first has the flags.
    pub(super) fn new_arcs(&mut self, value: u32, flags: u8) -> NodeId {
        let arcs = [flags, 0].map(|flags| Node { flags, value, ..Node::default() });
        let Some(arc) = self.free_arcs.pop() else { return self.add(arcs) };
        [self[arc], self[arc + 1]] = arcs;
        arc
    }

    fn add<const N: usize>(&mut self, nodes: [Node; N]) -> NodeId {
        self.nodes.extend(nodes);
        NodeId::try_from(self.nodes.len()).expect("a forest has fewer than 2^32 nodes")
            - N as NodeId
    }

    /// Makes one tour of nodes that are in none, or alone in theirs.
    pub(super) fn build(&mut self, tour: &[NodeId]) -> NodeId {
        let (before, [root, after @ ..]) = tour.split_at(tour.len() / 2) else { return NONE };
        let children = [self.build(before), self.build(after)];
        self.adopt(*root, children);
        *root
    }

    pub(super) fn are_connected(&mut self, a: NodeId, b: NodeId) -> bool {
        self.splay(a);
        self.splay(b);
        self[a].parent != NONE
    }

    /// The number of vertices in a node's tree.
    pub(super) fn size(&mut self, node: NodeId) -> u32 {
        self.splay(node);
        self[node].vertices
    }

    /// Joins the trees of two vertices by new arcs.
    pub(super) fn link(&mut self, ends: [NodeId; 2], arc: NodeId) {
        let tours = ends.map(|end| {
            let [before, after] = self.take_out(end);
            let rest = self.join(after, before);
            self.adopt(end, [NONE, rest]);
            end
        });
        self.adopt(arc, tours);
        self.adopt(arc + 1, [arc, NONE]);
    }

    /// Parts a tree at an edge, and frees its arcs.
    pub(super) fn cut(&mut self, arc: NodeId) {
        let [before, after] = self.take_out(arc);
        self.join(after, before);
        self.take_out(arc + 1);
        self.free_arcs.push(arc);
    }

    pub(super) fn set_flag(&mut self, node: NodeId, flag: u8, is_set: bool) {
        self.splay(node);
        self[node].flags = if is_set { self[node].flags | flag } else { self[node].flags & !flag };
        self.update(node);
    }

    /// The first node with a flag in this node's tour.
    pub(super) fn first_with(&mut self, node: NodeId, flag: u8) -> Option<NodeId> {
        self.splay(node);
        self.first_below(node, flag)
    }

    /// The next node with a flag after this one.
    pub(super) fn next_with(&mut self, node: NodeId, flag: u8) -> Option<NodeId> {
        self.splay(node);
        self.first_below(self[node].children[1], flag)
    }

    fn first_below(&mut self, mut node: NodeId, flag: u8) -> Option<NodeId> {
        while self[node].flags_below & flag != 0 {
            let [left, right] = self[node].children;
            if self[left].flags_below & flag != 0 {
                node = left;
            } else if self[node].flags & flag == 0 {
                node = right;
            } else {
                self.splay(node);
                return Some(node);
            }
        }
        None
    }

    /// Gives the roots of what came before a node and after it.
    fn take_out(&mut self, node: NodeId) -> [NodeId; 2] {
        self.splay(node);
        let children = std::mem::take(&mut self[node].children);
        children.into_iter().for_each(|child| self[child].parent = NONE);
        children
    }

    /// Puts one sequence after another, given their roots, and gives the root.
    fn join(&mut self, mut first: NodeId, second: NodeId) -> NodeId {
        if first == NONE || second == NONE {
            return first.max(second);
        }
        while self[first].children[1] != NONE {
            first = self[first].children[1];
        }
        self.splay(first);
        self.adopt(first, [self[first].children[0], second]);
        first
    }

    fn adopt(&mut self, node: NodeId, children: [NodeId; 2]) {
        self[node].children = children;
        children
            .into_iter()
            .filter(|&child| child != NONE)
            .for_each(|child| self[child].parent = node);
        self.update(node);
    }

    #[inline]
    fn update(&mut self, node: NodeId) {
        let [left, right] =
            self[node].children.map(|child| (self[child].vertices, self[child].flags_below));
        let node = &mut self[node];
        node.vertices = left.0 + right.0 + u32::from(node.flags & VERTEX);
        node.flags_below = left.1 | right.1 | node.flags;
    }

    #[inline]
    fn side(&self, node: NodeId) -> usize {
        usize::from(self[self[node].parent].children[1] == node)
    }

    /// Lifts a node above its parent.
    #[inline]
    fn rotate(&mut self, node: NodeId) {
        let (parent, side) = (self[node].parent, self.side(node));
        let Node { parent: grandparent, vertices, flags_below, .. } = self[parent];
        if grandparent != NONE {
            let parent_side = self.side(parent);
            self[grandparent].children[parent_side] = node;
        }
        let inner = std::mem::replace(&mut self[node].children[1 - side], parent);
        if inner != NONE {
            self[inner].parent = parent;
        }
        (self[parent].children[side], self[parent].parent) = (inner, node);
        (self[node].parent, self[node].vertices, self[node].flags_below) =
            (grandparent, vertices, flags_below);
        self.update(parent);
    }

    fn splay(&mut self, node: NodeId) {
        while let parent @ 1.. = self[node].parent {
            if self[parent].parent != NONE {
                self.rotate(if self.side(node) == self.side(parent) { parent } else { node });
            }
            self.rotate(node);
        }
    }
}
