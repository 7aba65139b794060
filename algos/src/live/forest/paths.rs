//! Trees that can be linked, cut and asked for the heaviest node on a path, in amortised O(log n):
//! the link-cut trees of Sleator and Tarjan.
//!
//! A tree is divided into paths that run down from its root. Each path is a splay tree, ordered by depth.
//! The root of that splay tree has as its parent the node above the path, which does not have it as a child.

pub(super) type NodeId = u32;
const NONE: NodeId = 0;

#[derive(Clone, Copy, Default)]
struct Node {
    parent: NodeId,
    children: [NodeId; 2],
    /// The heaviest node of its splay subtree, and that node's weight.
    heaviest: NodeId,
    most: f64,
    weight: f64,
    /// Whether its splay subtree has yet to be mirrored.
    is_reversed: bool,
}

pub(super) struct Paths {
    /// The first stands for no node.
    nodes: Vec<Node>,
    free: Vec<NodeId>,
    /// Room for the way up from a node.
    ancestors: Vec<NodeId>,
}

impl Default for Paths {
    fn default() -> Self {
        let none = Node { most: f64::NEG_INFINITY, ..Node::default() };
        Self { nodes: vec![none], free: Vec::new(), ancestors: Vec::new() }
    }
}

impl Paths {
    /// A tree of one node. Ids are small, and are used again.
    pub(super) fn add(&mut self, weight: f64) -> NodeId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.nodes.push(Node::default());
            NodeId::try_from(self.nodes.len() - 1).expect("a forest has fewer than 2^32 nodes")
        });
        *self.at(id) = Node { heaviest: id, most: weight, weight, ..Node::default() };
        id
    }

    /// Joins the trees of two nodes through one that is alone.
    pub(super) fn link(&mut self, [a, b]: [NodeId; 2], between: NodeId) {
        self.make_root(a);
        self.at(a).parent = between;
        self.at(between).parent = b;
    }

    /// Removes the node that `link` has put between two others.
    pub(super) fn cut(&mut self, [a, b]: [NodeId; 2], between: NodeId) {
        self.make_root(a);
        self.expose(b);
        // The path has just these three nodes, so the ends are now the children.
        self.splay(between);
        self.at(a).parent = NONE;
        self.at(b).parent = NONE;
        self.free.push(between);
    }

    pub(super) fn set_weight(&mut self, node: NodeId, weight: f64) {
        self.splay(node);
        self.at(node).weight = weight;
        self.update(node);
    }

    /// The heaviest node on the path between two distinct nodes, if they are in one tree.
    pub(super) fn heaviest(&mut self, [a, b]: [NodeId; 2]) -> Option<NodeId> {
        self.make_root(a);
        self.expose(b);
        (self.at(a).parent != NONE).then(|| self.at(b).heaviest)
    }

    #[inline]
    fn at(&mut self, node: NodeId) -> &mut Node {
        &mut self.nodes[node as usize]
    }

    fn make_root(&mut self, node: NodeId) {
        self.expose(node);
        self.at(node).is_reversed ^= true;
    }

    /// Makes the way from the root to a node one path, whose splay tree has that node on top.
    fn expose(&mut self, node: NodeId) {
        let (mut below, mut above) = (NONE, node);
        while above != NONE {
            self.splay(above);
            self.at(above).children[1] = below;
            self.update(above);
            (below, above) = (above, self.at(above).parent);
        }
        self.splay(node);
    }

    /// Which child a node is in its splay tree, unless it is on top.
    #[inline]
    fn side(&self, node: NodeId) -> Option<usize> {
        let parent = self.nodes[node as usize].parent;
        self.nodes[parent as usize].children.iter().position(|&child| child == node)
    }

    fn splay(&mut self, node: NodeId) {
        let mut top = node;
        self.ancestors.push(top);
        while self.side(top).is_some() {
            top = self.at(top).parent;
            self.ancestors.push(top);
        }
        while let Some(ancestor) = self.ancestors.pop() {
            self.mirror(ancestor);
        }
        while let Some(side) = self.side(node) {
            let parent = self.at(node).parent;
            match self.side(parent) {
                Some(upper) if upper == side => self.rotate(parent),
                Some(_) => self.rotate(node),
                None => {}
            }
            self.rotate(node);
        }
    }

    /// Swaps the children of a node that is reversed, and hands the duty on to them.
    #[inline]
    fn mirror(&mut self, node: NodeId) {
        if std::mem::take(&mut self.at(node).is_reversed) {
            self.at(node).children.reverse();
            self.at(node).children.into_iter().for_each(|child| self.at(child).is_reversed ^= true);
        }
    }

    /// Lifts a node above its parent in the splay tree.
    #[inline]
    fn rotate(&mut self, node: NodeId) {
        let parent = self.at(node).parent;
        let Node { parent: grandparent, children, heaviest, most, .. } = *self.at(parent);
        let side = usize::from(children[1] == node);
        if let Some(upper) = self.side(parent) {
            self.at(grandparent).children[upper] = node;
        }
        let inner = std::mem::replace(&mut self.at(node).children[1 - side], parent);
        self.at(inner).parent = parent;
        (self.at(parent).children[side], self.at(parent).parent) = (inner, node);
        let lifted = self.at(node);
        (lifted.parent, lifted.heaviest, lifted.most) = (grandparent, heaviest, most);
        self.update(parent);
    }

    #[inline]
    fn update(&mut self, node: NodeId) {
        let Node { weight, children, .. } = *self.at(node);
        let mut best = (node, weight);
        for child in children.map(|child| &self.nodes[child as usize]) {
            if child.most > best.1 {
                best = (child.heaviest, child.most);
            }
        }
        (self.at(node).heaviest, self.at(node).most) = best;
    }
}
