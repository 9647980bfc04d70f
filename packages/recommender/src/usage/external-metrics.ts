import { hasFinished } from '@vpa/core/pod';
import { readUsage, RESOURCES, type Resource } from '@vpa/core/quantity';
import { describeError } from '@vpa/core/runtime';
import { formatSelector, type Labels } from '@vpa/core/scope';
import pLimit from 'p-limit';
import type { ContainerUsage, PodUsage } from '../model/pod-usage.ts';
import type { TrackedVpa } from '../model/tracked-vpa.ts';
import { readTime, type UsageSource, type UsageSourceOptions } from './usage-source.ts';

const API_VERSION = 'external.metrics.k8s.io/v1beta1';
const CONCURRENT_PODS = 10;

export interface ExternalMetrics {
  /** An empty name leaves the resource unsampled. */
  readonly names: Readonly<Record<Resource, string>>;
  readonly containerLabel: string;
}

interface MetricValue {
  metricLabels?: Labels | null;
  timestamp?: string;
  value?: string;
}

interface Query {
  readonly namespace: string;
  readonly name: string;
  readonly labelSelector: string;
}

interface Reading {
  readonly time: number;
  readonly container: string | undefined;
  readonly usage: Omit<ContainerUsage, 'name'>;
}

/** The first reading gives the time. Of two for the same container and resource, the later one counts. */
function toPodUsage({ namespace, name }: Query, readings: readonly Reading[]): PodUsage[] {
  const containers = new Map<string, ContainerUsage>();
  for (const { container, usage } of readings) {
    if (container !== undefined) containers.set(container, { name: container, ...containers.get(container), ...usage });
  }
  return readings.slice(0, 1).map(({ time }) => ({ namespace, name, time, containers: [...containers.values()] }));
}

/** One for each running pod, however many VPAs select it. */
function queriesFor(vpas: readonly TrackedVpa[]): Query[] {
  const queries = new Map<string, Query>();
  for (const { workload, pods } of vpas) {
    const selector = formatSelector(workload?.selector ?? {});
    for (const { namespace, name } of pods.filter((pod) => !hasFinished(pod))) {
      const labelSelector = selector === '' ? `pod=${name}` : `${selector},pod=${name}`;
      queries.set(`${namespace}/${name}`, { namespace, name, labelSelector });
    }
  }
  return [...queries.values()];
}

/** Asks `external.metrics.k8s.io` about each pod. A request that fails costs only its own sample. */
export function externalMetricsUsage(metrics: ExternalMetrics, options: UsageSourceOptions): UsageSource {
  const { client, signal, onResponse } = options;

  async function fetchReadings({ namespace, labelSelector }: Query, resource: Resource): Promise<Reading[]> {
    const location = { resource: { apiVersion: API_VERSION, plural: metrics.names[resource] }, namespace };
    const pages = client.list<MetricValue>(location, { labelSelector, signal, retry: false, pageSize: 0 });
    return (await Array.fromAsync(pages))
      .flatMap(({ items }) => items)
      .map(({ metricLabels, timestamp, value }) => ({
        time: readTime(timestamp),
        container: metricLabels?.[metrics.containerLabel],
        usage: { [resource]: readUsage(resource, value) },
      }));
  }

  async function fetchPod(query: Query, failures: string[]): Promise<PodUsage[]> {
    const readings: Reading[] = [];
    for (const resource of RESOURCES.filter((candidate) => metrics.names[candidate] !== '')) {
      try {
        readings.push(...(await fetchReadings(query, resource)));
      } catch (error) {
        failures.push(
          `external metric ${metrics.names[resource]} of ${query.namespace}/${query.name}: ${describeError(error)}`,
        );
      }
    }
    return toPodUsage(query, readings);
  }

  return async function* (vpas) {
    const failures: string[] = [];
    const usage = await pLimit(CONCURRENT_PODS).map(queriesFor(vpas), (query) => fetchPod(query, failures));
    onResponse(failures.length > 0);
    yield { usage: usage.flat(), failures, malformed: [] };
  };
}
