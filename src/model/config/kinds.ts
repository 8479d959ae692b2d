export const CONFIG_KINDS = ["SchedulingPolicy", "JobQueue", "NodeGroup", "JobDefinition"] as const;
export type ConfigKind = (typeof CONFIG_KINDS)[number];
