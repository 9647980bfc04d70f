import type { Context } from '@vpa/core/component';
import { parseAmount } from '@vpa/core/quantity';
import pLimit from 'p-limit';
import type { MemoryUsage } from './plan/workload.ts';
import { listPodMetrics } from './pod-metrics.ts';

const CONCURRENT_READS = 4;

export type UsageDependencies = Pick<Context, 'client' | 'log' | 'permissions'>;

async function readNamespace(
  namespace: string,
  { client, log, permissions }: UsageDependencies,
): Promise<MemoryUsage | undefined> {
  const usage = new Map<string, Map<string, bigint>>();
  try {
    for (const { metadata, containers } of await listPodMetrics(client, namespace)) {
      const bytes = (containers ?? []).map(
        ({ name, usage: own }) => [name, parseAmount('memory', own?.memory ?? 0)] as const,
      );
      usage.set(metadata.name ?? '', new Map(bytes));
    }
    return usage;
  } catch (error) {
    const fallback = 'memory limits are cut without a look at what containers use, and the canary judges';
    if (!permissions.report(error, fallback)) log.warn(`Could not read pod metrics: ${fallback}`, { namespace, error });
    return undefined;
  }
}

/** By namespace: what its containers use, or nothing if that cannot be read. */
export async function readMemoryUsage(
  namespaces: Iterable<string>,
  dependencies: UsageDependencies,
): Promise<Map<string, MemoryUsage | undefined>> {
  const read = async (namespace: string) => [namespace, await readNamespace(namespace, dependencies)] as const;
  return new Map(await pLimit(CONCURRENT_READS).map(namespaces, read));
}
