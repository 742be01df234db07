//! The shape of a tree of columns.

/// A rooted tree with a node for each column.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Tree {
    pub parents: Vec<Option<usize>>,
    pub children: Vec<Vec<usize>>,
    /// Depth first from the root, so a parent comes before its children.
    pub order: Vec<usize>,
}

impl Tree {
    /// The columns in their own order, each the parent of the next.
    pub fn chain(columns: usize) -> Self {
        let parents: Vec<_> = (0..columns).map(|column| column.checked_sub(1)).collect();
        parents.try_into().expect("a chain is a tree")
    }

    pub fn root(&self) -> usize {
        self.order[0]
    }

    /// The same edges, hung from the node that leaves no branch with over half of the columns.
    /// Small subtrees have few distinct patterns, and so cost little.
    pub fn balanced(self) -> Self {
        let mut sizes = vec![1; self.order.len()];
        for &node in self.order.iter().rev() {
            sizes[node] += self.children[node].iter().map(|&child| sizes[child]).sum::<usize>();
        }
        let (mut root, mut parents) = (self.root(), self.parents);
        while let Some(&heavy) = self.children[root].iter().find(|&&c| 2 * sizes[c] > sizes.len()) {
            (parents[root], parents[heavy], root) = (Some(heavy), None, heavy);
        }
        parents.try_into().expect("turning edges around leaves a tree")
    }
}

impl TryFrom<Vec<Option<usize>>> for Tree {
    type Error = &'static str;

    fn try_from(parents: Vec<Option<usize>>) -> Result<Self, Self::Error> {
        const BROKEN: &str = "the columns do not form a tree";
        let mut children = vec![Vec::new(); parents.len()];
        for (node, &parent) in parents.iter().enumerate() {
            if let Some(parent) = parent {
                children.get_mut(parent).ok_or(BROKEN)?.push(node);
            }
        }
        let mut pending = vec![parents.iter().position(Option::is_none).ok_or(BROKEN)?];
        let mut order = Vec::with_capacity(parents.len());
        while let Some(node) = pending.pop() {
            order.push(node);
            pending.extend(children[node].iter().rev());
        }
        if order.len() == parents.len() {
            Ok(Self { parents, children, order })
        } else {
            Err(BROKEN)
        }
    }
}
