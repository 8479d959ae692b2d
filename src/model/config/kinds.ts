export const CONFIG_KINDS = ["SchedulingPolicy", "JobQueue", "NodeGroup", "PlacementProfile", "JobDefinition"] as const;
export type ConfigKind = (typeof CONFIG_KINDS)[number];
