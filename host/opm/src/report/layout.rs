//! Layered layout, by the `dagre` crate.

use dagre::graph::{Edge, Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, RankDir, Ranker};

use super::svg::{Area, Point};

/// Nodes go by the order in which they were added, and so do edges.
pub struct Layout {
    graph: Graph<NodeLabel, EdgeLabel>,
    edges: Vec<Edge>,
}

impl Layout {
    pub fn new() -> Self {
        let options = GraphOptions { multigraph: true, ..GraphOptions::default() };
        Self { graph: Graph::with_options(options), edges: Vec::new() }
    }

    pub fn node(&mut self, (width, height): Point) -> usize {
        let node = self.graph.node_count();
        self.graph.set_node(node.to_string(), Some(NodeLabel { width, height, ..NodeLabel::default() }));
        node
    }

    /// An edge with room for a label of this size.
    pub fn edge(&mut self, from: usize, to: usize, (width, height): Point) -> usize {
        let label = EdgeLabel { width, height, labelpos: LabelPos::Center, ..EdgeLabel::default() };
        let edge = Edge::with_name(from.to_string(), to.to_string(), self.edges.len().to_string());
        self.graph.set_edge(&edge.v, &edge.w, Some(label), edge.name.as_deref());
        self.edges.push(edge);
        self.edges.len() - 1
    }

    /// Nodes of a layer keep their order unless another saves a crossing.
    pub fn arrange(&mut self, rankdir: RankDir, ranksep: f64, nodesep: f64) {
        let options = LayoutOptions {
            rankdir,
            ranksep,
            nodesep,
            ranker: Ranker::TightTree,
            tie_keep_first: true,
            ..LayoutOptions::default()
        };
        dagre::layout(&mut self.graph, Some(options));
    }

    pub fn area(&self, node: usize) -> Area {
        let node = self.graph.node(&node.to_string()).expect("layout keeps all nodes");
        Area::new((node.x.unwrap_or_default(), node.y.unwrap_or_default()), (node.width, node.height))
    }

    /// An edge's points, and where its label stands.
    pub fn route(&self, edge: usize) -> (Vec<Point>, Point) {
        let edge = self.graph.edge_by_obj(&self.edges[edge]).expect("layout keeps all edges");
        let points = edge.points.iter().map(|point| (point.x, point.y)).collect();
        (points, (edge.x.unwrap_or_default(), edge.y.unwrap_or_default()))
    }
}
