import { RESOURCES, type Resource } from '@vpa/core/quantity';
import type { Pod } from '../../cluster/kinds.ts';
import { amountIn, isServing, limitOf, requestsOf, workloadOf } from '../cluster/objects.ts';
import type { Disruption, Resize } from '../journal.ts';
import { MINUTE } from '../time.ts';
import type { World } from '../world.ts';

function hasFailed(pod: Pod): boolean {
  return !isServing(pod) || Boolean(pod.status?.containerStatuses?.[0]?.lastState?.terminated?.exitCode);
}

/** The kubelet backs off from a container that keeps stopping, whatever its exit code. */
function keepsStopping({ status }: Pod, now: number): boolean {
  const { restartCount = 0, lastState } = status?.containerStatuses?.[0] ?? {};
  return restartCount >= 2 && now < Date.parse(lastState?.terminated?.finishedAt ?? '') + 2 * MINUTE;
}

function isSidecarRaised(before: Pod, after: Pod, resource: Resource): boolean {
  const limitsOf = ({ spec }: Pod) =>
    spec.containers.slice(1).map(({ resources }) => amountIn(resources?.limits, resource) ?? Infinity);
  return limitsOf(after).some((limit, index) => limit > (limitsOf(before)[index] ?? Infinity));
}

/** Knows which disruptions give a failing pod its size back. For those, guarantee 7 wins over some rules of 1 and 2. */
export class Rollbacks {
  readonly #world: World;
  /** By workload: the largest of each request that a pod of it has been given. */
  readonly #largest = new Map<string, ReturnType<typeof requestsOf>>();
  /** The UIDs of the pods that got a higher limit while they crashed, or got one back. */
  readonly #inDoubt = new Set<string>();
  /** The UIDs of the crashing pods that got the note of a resize, but not the resize. */
  readonly #interrupted = new Set<string>();

  constructor(world: World) {
    this.#world = world;
    world.store.watch('pods', ({ before, after }) => {
      const noteOf = (pod: Pod | undefined) => pod?.metadata.annotations?.['state.vpa/resized-at'];
      if (after && hasFailed(after) && noteOf(after) !== noteOf(before)) this.#interrupted.add(after.metadata.uid);
    });
    world.journal.listen((fact) => {
      if (fact.type === 'Resize') this.#resized(fact);
      if (fact.type !== 'Submission') return;
      this.#given(fact.written);
      if ('created' in fact.verdict) this.#given(fact.verdict.created);
    });
  }

  /** Nobody can tell from such a pod whether the kubelet has applied its resize, so it may be replaced by its like. */
  isInDoubt(pod: Pod): boolean {
    const { uid } = pod.metadata;
    return hasFailed(pod) && (this.#inDoubt.has(uid) || this.#interrupted.has(uid));
  }

  restores({ pods }: Disruption): boolean {
    return pods.some((pod) => this.isInDoubt(pod) || (hasFailed(pod) && this.#hasLess(pod)));
  }

  #hasLess(pod: Pod): boolean {
    const largest = this.#largest.get(workloadOf(pod)) ?? [];
    return requestsOf(pod).some((own, index) => RESOURCES.some((name) => own[name] < (largest[index]?.[name] ?? 0)));
  }

  #resized({ before, after }: Resize): void {
    const isRaised = RESOURCES.some(
      (name) =>
        limitOf(after, name) > this.#world.apps.limitInForce(before, name) || isSidecarRaised(before, after, name),
    );
    const mayBeDown = hasFailed(before) || keepsStopping(before, this.#world.clock.now());
    if (isRaised && (mayBeDown || this.#hasLess(before))) this.#inDoubt.add(after.metadata.uid);
    this.#interrupted.delete(after.metadata.uid);
    this.#given(after);
  }

  #given(pod: Pod): void {
    const known = this.#largest.get(workloadOf(pod));
    const largest = requestsOf({ ...pod, status: undefined }).map(({ cpu, memory }, index) => ({
      cpu: Math.max(cpu, known?.[index]?.cpu ?? 0),
      memory: Math.max(memory, known?.[index]?.memory ?? 0),
    }));
    this.#largest.set(workloadOf(pod), largest);
  }
}
