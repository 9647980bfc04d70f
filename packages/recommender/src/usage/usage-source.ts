import type { KubeClient } from '@vpa/core/kube';
import type { PodUsage } from '../model/pod-usage.ts';
import type { TrackedVpa } from '../model/tracked-vpa.ts';

export interface UsageSourceOptions {
  readonly client: Pick<KubeClient, 'list'>;
  readonly signal: AbortSignal;
  readonly onResponse: (failed: boolean) => void;
}

export interface UsageBatch {
  readonly usage: readonly PodUsage[];
  /** What could not be fetched. The rest of the batch is good. */
  readonly failures: readonly string[];
  /** What was fetched but could not be read. */
  readonly malformed: readonly string[];
}

/** Gives the pods' latest usage, once a pass. It never throws. */
export type UsageSource = (vpas: readonly TrackedVpa[]) => AsyncIterable<UsageBatch>;

export function readTime(timestamp: string | undefined): number {
  const time = Date.parse(timestamp ?? '');
  if (Number.isNaN(time)) throw new Error('it has no valid timestamp');
  return time;
}
