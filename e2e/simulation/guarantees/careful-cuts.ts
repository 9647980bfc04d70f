import { RESOURCES, type Resource } from '@vpa/core/quantity';
import type { Pod } from '../../cluster/kinds.ts';
import { usageOf } from '../cluster/metrics-api.ts';
import { isActive, isServing, limitOf, requestsOf, workloadOf } from '../cluster/objects.ts';
import type { Resize } from '../journal.ts';
import { MINUTE } from '../time.ts';
import type { World } from '../world.ts';
import type { ContextChanges } from './context-changes.ts';
import { requestOf, type Cut } from './cuts.ts';

/** A recommendation may drift this far below the canary's size without calling for another canary. */
const DRIFT = 0.89;
/** The updater's reading of usage may be as old as its pass. */
const READING_AGE = MINUTE;

/** The kubelet never applies such a resize, so it has cut nothing. */
function isInfeasible({ status }: Pod): boolean {
  return status?.conditions?.some(({ reason }) => reason === 'Infeasible') ?? false;
}

/** A stretch in which a pod serves without a restart or a resize. */
interface Stretch {
  readonly pod: Pod;
  /** A resize of one resource takes nothing from what the pod has shown of the other. */
  readonly since: Readonly<Record<Resource, number>>;
  end?: { readonly at: number; readonly version: number };
}

/** Changes when the kubelet applies a resize of this resource, or the pod's container restarts. */
function runOf(pod: Pod, resource: Resource): string {
  const requests = requestsOf(pod).map((each) => each[resource]);
  return `${requests.join()} ${pod.status?.containerStatuses?.[0]?.restartCount ?? 0}`;
}

/** Guarantee 7, first part: no second pod is cut until one has served at that size for the canary period. */
export class CanaryWatch {
  readonly #world: World;
  readonly #changes: ContextChanges;
  readonly #stretches: Stretch[] = [];
  /** By the pod's UID: those that have not ended. */
  readonly #serving = new Map<string, Stretch>();
  /** By workload: the last cut to a size at which no pod had served. */
  readonly #canaries = new Map<string, Cut>();

  constructor(world: World, changes: ContextChanges) {
    this.#world = world;
    this.#changes = changes;
    world.store.watch('pods', ({ after, object }) => this.#observe(object.metadata.uid, after));
  }

  cut(cut: Cut): void {
    const { scenario, store, journal } = this.#world;
    const { workload, before } = cut;
    const last = this.#canaries.get(workload);
    if (last) journal.count('judged: cuts after a canary');
    if (this.#isProven(cut, cut)) return;
    this.#canaries.set(workload, cut);
    const canary = store.get('pods', last?.after.metadata.name);
    if (scenario.trustsWebhook || !last || !canary || !isActive(canary) || isInfeasible(canary)) return;
    if (canary.metadata.uid !== last.after.metadata.uid || canary.metadata.uid === before.metadata.uid) return;
    if (this.#isProven(last, cut) || !this.#changes.noneSince(workload, last.unseenFrom)) return;
    journal.fail(
      `guarantee 7: ${before.metadata.name} is cut before any pod has served at that size for the canary period`,
    );
  }

  /** By what the updater could know at its latest cut: a stretch whose end it had not seen still went on. */
  #isProven({ workload, after, lowered }: Cut, { at, unseenFrom }: Cut): boolean {
    const { canaryPeriod } = this.#world.scenario;
    return this.#stretches.some(({ pod, since, end }) => {
      const until = end && end.version < unseenFrom ? end.at : Math.max(at, end?.at ?? at);
      const proves = (name: Resource): boolean =>
        until >= since[name] + canaryPeriod && DRIFT * (requestsOf(pod)[0]?.[name] ?? 0) <= requestOf(after, name);
      return workloadOf(pod) === workload && lowered.every(proves);
    });
  }

  #observe(uid: string, pod: Pod | undefined): void {
    const { clock, store } = this.#world;
    const known = this.#serving.get(uid);
    const serving = pod && isServing(pod) ? pod : undefined;
    const goesOn = (name: Resource) => known && serving && runOf(known.pod, name) === runOf(serving, name);
    // To complete its Job is proof enough.
    if (pod?.status?.phase === 'Succeeded') this.#stretches.push({ pod, since: { cpu: 0, memory: 0 } });
    if (RESOURCES.every(goesOn)) return;
    if (known) known.end = { at: clock.now(), version: store.version };
    this.#serving.delete(uid);
    if (!serving) return;
    const sinceOf = (name: Resource): number => (known && goesOn(name) ? known.since[name] : clock.now());
    const stretch = { pod: serving, since: { cpu: sinceOf('cpu'), memory: sinceOf('memory') } };
    this.#serving.set(uid, stretch);
    this.#stretches.push(stretch);
  }
}

/** Guarantee 7: no memory limit is cut in place to below what the metrics API shows. */
export function watchForCutsBelowUsage(world: World): void {
  const { journal, clock, store } = world;
  /** By UID: what each pod used, and since when it has used that. */
  let readings = new Map<string, { readonly memory: number; readonly since: number }>();
  let unavailableAt = -Infinity;
  const read = (pod: Pod) => {
    const { memory } = usageOf(pod, world);
    const known = readings.get(pod.metadata.uid);
    return [pod.metadata.uid, known?.memory === memory ? known : { memory, since: clock.now() }] as const;
  };
  const judge = ({ before, after }: Resize): void => {
    const limit = limitOf(after, 'memory');
    const [, { memory, since }] = read(before);
    const wasReadable = Math.max(since, unavailableAt) < clock.now() - READING_AGE;
    if (limit >= limitOf(before, 'memory') || !isServing(before) || !wasReadable) return;
    journal.count('judged: cuts of a memory limit in place');
    if (limit < memory)
      journal.fail(`guarantee 7: the memory limit of ${before.metadata.name} is cut to below its usage`);
  };
  journal.listen((fact) => {
    if (fact.type === 'Tick') readings = new Map(store.all('pods').filter(isServing).map(read));
    if (fact.type === 'UsageUnavailable') unavailableAt = clock.now();
    if (fact.type === 'Resize') judge(fact);
  });
}
