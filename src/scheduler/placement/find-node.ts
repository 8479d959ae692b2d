import type { JobShape } from "../../model/job-shape.ts";
import { addTo, dominantFraction, type Resources, shortOf } from "../../model/resources.ts";
import type { NodeState } from "./node-state.ts";

export interface HeldRoom {
  readonly node?: NodeState;
  readonly resources: Resources;
}

function roomOn(node: NodeState, holds: readonly HeldRoom[]): Resources {
  if (holds.length === 0) return node.free;
  const room = { ...node.free };
  for (const hold of holds) if (hold.node === node) addTo(room, hold.resources, -1);
  return room;
}

/** The first node with room for the request beside what is held. */
export function findNode(
  nodes: readonly NodeState[],
  shape: JobShape,
  request: Resources,
  holds: readonly HeldRoom[],
): NodeState | undefined {
  return nodes.find((node) => !shortOf(request, roomOn(node, holds)) && node.isSelectedBy(shape));
}

/** Of the nodes that could run the request when idle, the one with the least left to free. */
export function findNearestNode(
  nodes: readonly NodeState[],
  shape: JobShape,
  request: Resources,
): NodeState | undefined {
  let nearest: NodeState | undefined;
  let leastMissing = Number.POSITIVE_INFINITY;
  for (const node of nodes) {
    if (shortOf(request, node.capacity) || !node.isSelectedBy(shape)) continue;
    const shortfall = { ...request };
    addTo(shortfall, node.free, -1);
    const missing = dominantFraction(shortfall, node.capacity);
    if (missing < leastMissing) [nearest, leastMissing] = [node, missing];
  }
  return nearest;
}
