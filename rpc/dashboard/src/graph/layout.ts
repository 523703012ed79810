import { Graph, layout, type Point } from "@dagrejs/dagre";

export const nodeWidth = 168;
export const nodeHeight = 54;

export interface Layout {
  width: number;
  height: number;
  /** The top left corner of each node. */
  corners: Point[];
  /** The SVG path of each edge. */
  paths: string[];
}

function curve(points: Point[]): string {
  return points
    .map((to, index) => {
      const from = points[index - 1];
      if (!from) return `M${to.x},${to.y}`;
      const middle = (from.x + to.x) / 2;
      return `C${middle},${from.y} ${middle},${to.y} ${to.x},${to.y}`;
    })
    .join("");
}

/** Places count nodes from left to right, with edges that leave on the right and arrive on the left. */
export function place(count: number, edges: [number, number][]): Layout {
  const graph = new Graph().setGraph({
    rankdir: "LR",
    nodesep: 18,
    edgesep: 14,
    ranksep: 48,
    marginx: 24,
    marginy: 24,
  });
  for (let node = 0; node < count; node++) graph.setNode(`n${node}`, { width: nodeWidth, height: nodeHeight });
  for (const [from, to] of edges) graph.setEdge(`n${from}`, `n${to}`, {});
  layout(graph);

  const centre = (node: number): Point => graph.node(`n${node}`);
  const side = ({ x, y }: Point, direction: number): Point => ({ x: x + (direction * nodeWidth) / 2, y });
  const paths = edges.map(([from, to]) => {
    // An edge has a point in each gap and in each column that it crosses. Running straight through
    // the columns and bending only in the gaps keeps it clear of the nodes.
    const inner: Point[] = graph.edge(`n${from}`, `n${to}`).points.slice(1, -1);
    const crossings = inner.filter((_, index) => index % 2 === 1).flatMap((point) => [side(point, -1), side(point, 1)]);
    return curve([side(centre(from), 1), ...crossings, side(centre(to), -1)]);
  });
  const corners = Array.from({ length: count }, (_, node) => ({
    x: centre(node).x - nodeWidth / 2,
    y: centre(node).y - nodeHeight / 2,
  }));
  const { width = 0, height = 0 } = graph.graph();
  return { width, height, corners, paths };
}
