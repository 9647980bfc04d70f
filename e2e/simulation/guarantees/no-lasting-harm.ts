import type { Resource } from '@vpa/core/quantity';
import type { Pod } from '../../cluster/kinds.ts';
import { hiddenNeedOf } from '../cluster/apps.ts';
import { isAppRunning } from '../cluster/metrics-api.ts';
import { isActive, isServing, limitOf, WORKLOAD_PLURALS, workloadOf } from '../cluster/objects.ts';
import { webhooksFor } from '../cluster/pod-admission.ts';
import { budgetStatus } from '../cluster/statuses.ts';
import type { Crash, Fact } from '../journal.ts';
import type { WorkloadSetup } from '../scenario/workloads.ts';
import { HOUR, MINUTE, TICK } from '../time.ts';
import type { World } from '../world.ts';
import type { Cut } from './cuts.ts';

/** Enough for a crash loop to show, for the updater to act, and for a rate limit to let every pod go. */
const PATIENCE = 4 * MINUTE;
/** A pass, and a cache that lags. */
const TIME_TO_ACT = 2 * MINUTE;
const OOM_HOLD = 7 * 24 * HOUR;
/** After this many crashes, nobody can take them for bad luck. */
const CRASH_LOOP = 3;

/** A pod that fails because it has less than its app's hidden need. */
interface Harm {
  readonly resource: Resource;
  readonly limit: number;
  crashes: number;
  isOomKill: boolean;
  /** The version of the store from which the failure was plain to see. */
  plainFrom?: number;
  /** For how long nothing has kept the updater from undoing it. */
  unhinderedFor: number;
  /** For how long no stated limit of the guarantee has applied. */
  replaceableFor: number;
}

/** Guarantee 7, for one workload: a pod that we hurt gets its size back, and no other pod gets the size that hurt. */
export class HarmWatch {
  readonly #world: World;
  readonly #setup: WorkloadSetup;
  /** By the pod's UID. */
  readonly #harms = new Map<string, Harm>();
  /** The sizes that the updater has rolled back. */
  #undone: (Harm & { readonly until: number; readonly version: number })[] = [];
  #lastHarm: Harm | undefined;
  #otherCrashAt = -Infinity;
  /** Since the last Warning. The hours between episodes do not count, since nothing runs in them. */
  #silentFor = Infinity;

  constructor(world: World, setup: WorkloadSetup) {
    this.#world = world;
    this.#setup = setup;
    world.journal.listen((fact) => this.#observe(fact));
  }

  cut({ workload, before, lowered, unseenFrom }: Cut): void {
    if (workload !== this.#setup.name || this.#failsAnyway()) return;
    const isKnown = ({ resource, plainFrom = Infinity }: Harm): boolean =>
      plainFrom < unseenFrom && lowered.includes(resource);
    const { store, apps } = this.#world;
    const short = store.ofWorkload('pods', workload).filter((pod) => isActive(pod) && apps.shortageOf(pod));
    if (short.flatMap(({ metadata }) => this.#harms.get(metadata.uid) ?? []).some(isKnown))
      this.#fail(`${before.metadata.name} is cut while a pod fails at a size that we gave`);
  }

  #observe(fact: Fact): void {
    if (fact.type === 'Tick') this.#tick(fact.isUnhindered);
    if (!('workload' in fact) || fact.workload !== this.#setup.name) return;
    switch (fact.type) {
      case 'Crash':
        this.#crashed(fact);
        break;
      case 'Event':
        if (fact.event.type === 'Warning') this.#silentFor = 0;
        if (fact.event.reason === 'RolledBack') this.#rolledBack();
        break;
      case 'Resize':
        this.#given(fact.after, fact.unseenFrom, fact.before);
        break;
      case 'Submission':
        if ('created' in fact.verdict && !fact.bypass && fact.webhookBehindOn.length === 0)
          this.#given(fact.verdict.created);
        break;
      default:
    }
  }

  #harmOf(pod: Pod, resource: Resource): Harm {
    const limit = this.#world.apps.limitInForce(pod, resource);
    const harm = this.#harms.get(pod.metadata.uid) ?? {
      resource,
      limit,
      crashes: 0,
      isOomKill: false,
      unhinderedFor: 0,
      replaceableFor: 0,
    };
    this.#harms.set(pod.metadata.uid, harm);
    return harm;
  }

  #crashed({ pod, shortage, isOomKill }: Crash): void {
    const { clock, store, apps } = this.#world;
    if (!shortage) {
      this.#otherCrashAt = clock.now();
      return;
    }
    const harm = this.#harmOf(pod, shortage);
    // A run that spans the hours between two episodes looks healthy, so the crash loop has to show anew.
    const { startedAt = '' } = pod.status?.containerStatuses?.[0]?.state?.terminated ?? {};
    const hasRunLong = Date.parse(startedAt) < clock.now() - HOUR;
    if (hasRunLong) Object.assign(harm, { crashes: 0, plainFrom: undefined });
    harm.isOomKill = isOomKill;
    // Such a run also seems to confirm a resize that the kubelet has only reported.
    const seemsResized = hasRunLong && limitOf(pod, shortage) > apps.limitInForce(pod, shortage);
    if (++harm.crashes < CRASH_LOOP && (!isOomKill || seemsResized)) return;
    harm.plainFrom ??= store.version;
    this.#lastHarm = harm;
  }

  #rolledBack(): void {
    const { clock, store, scenario, journal } = this.#world;
    const harm = this.#lastHarm;
    if (!harm || this.#failsAnyway()) return;
    journal.count('judged: rollbacks');
    this.#undone.push({
      ...harm,
      version: store.version,
      until: clock.now() + (harm.isOomKill ? OOM_HOLD : scenario.rollbackHold),
    });
    this.#lastHarm = undefined;
  }

  /** A pod is created at, or resized to, a size. */
  #given(pod: Pod, unseenFrom = Infinity, before?: Pod): void {
    this.#undone = this.#undone.filter(({ until }) => this.#world.clock.now() < until);
    if (this.#undone.length === 0 || this.#isConstrained()) return;
    this.#world.journal.count('judged: sizes after a rollback');
    const repeated = this.#undone.find(
      ({ resource, limit, version }) =>
        version < unseenFrom && limitOf(pod, resource) <= limit && (!before || limitOf(before, resource) > limit),
    );
    if (repeated)
      this.#fail(`${pod.metadata.name} gets no more ${repeated.resource} than the size that was rolled back`);
  }

  #tick(isUnhindered: boolean): void {
    const { store, apps, scenario } = this.#world;
    this.#silentFor += TICK;
    const short = new Map<string, Pod>();
    for (const pod of store.ofWorkload('pods', this.#setup.name).filter(isActive)) {
      const shortage = apps.shortageOf(pod);
      if (!shortage) continue;
      short.set(pod.metadata.uid, pod);
      if (this.#setup.app.cpuToServe && isAppRunning(pod)) this.#harmOf(pod, shortage);
    }
    for (const [uid, harm] of this.#harms) {
      const pod = short.get(uid);
      if (!pod) {
        this.#harms.delete(uid);
        continue;
      }
      harm.unhinderedFor = isUnhindered && this.#isInCharge() && !this.#failsAnyway() ? harm.unhinderedFor + TICK : 0;
      harm.replaceableFor = this.#canReplace(pod) ? harm.replaceableFor + TICK : 0;
      if (harm.unhinderedFor > PATIENCE + (harm.crashes > 0 ? 0 : scenario.readyTimeout)) this.#overdue(pod, harm);
    }
  }

  #overdue(pod: Pod, harm: Harm): void {
    const { journal } = this.#world;
    const failure = `${pod.metadata.name} has failed for ${harm.unhinderedFor / MINUTE} min for the ${harm.resource} that we took`;
    if (harm.replaceableFor > TIME_TO_ACT) this.#fail(failure);
    else if (this.#silentFor > harm.unhinderedFor + PATIENCE) this.#fail(`${failure}, and no Warning says so`);
    journal.count('judged: harm that needs a person');
  }

  /** The stated limits: the mode or a budget keeps the pod, the webhook would not size another, or a constraint keeps it small. */
  #canReplace(pod: Pod): boolean {
    const { store } = this.#world;
    const budget = store.get('poddisruptionbudgets', workloadOf(pod));
    const status = budget && budgetStatus(store, budget);
    const isReleased =
      !status ||
      (this.#setup.releasesUnreadyPods ?? false) ||
      status.currentHealthy >= status.desiredHealthy + Number(isServing(pod));
    const isEvictable = this.#setup.kind !== 'Job' && ['Recreate', 'Auto', 'InPlaceOrRecreate'].includes(this.#mode());
    const isCovered = webhooksFor(store, pod.metadata.namespace, pod.metadata.labels).length > 0;
    return isEvictable && isReleased && isCovered && !this.#isConstrained();
  }

  #mode(): string {
    return (
      this.#world.store.get('verticalpodautoscalers', this.#setup.name)?.spec.updatePolicy?.updateMode ?? 'Recreate'
    );
  }

  #isInCharge(): boolean {
    const { store, scenario } = this.#world;
    const { name, kind } = this.#setup;
    return (
      scenario.handles('updater', name) && this.#mode() !== 'Off' && Boolean(store.get(WORKLOAD_PLURALS[kind], name))
    );
  }

  #isConstrained(): boolean {
    const { quota, limit } = this.#world.scenario;
    return this.#setup.namespace === 'shop' && Boolean(quota ?? limit);
  }

  /** Its pods have lately crashed of something else too, so the updater may rightly doubt that the size is to blame. */
  #failsAnyway(): boolean {
    const { clock, store, apps } = this.#world;
    const isDown = (pod: Pod): boolean =>
      isActive(pod) &&
      !isServing(pod) &&
      (!apps.shortageOf(pod) ||
        apps.usageOf(pod).memory > Math.max(apps.limitInForce(pod, 'memory'), hiddenNeedOf(this.#setup, 'memory'))) &&
      (pod.status?.containerStatuses?.[0]?.restartCount ?? 0) > 0;
    return clock.now() < this.#otherCrashAt + PATIENCE || store.ofWorkload('pods', this.#setup.name).some(isDown);
  }

  #fail(harm: string): void {
    this.#world.journal.fail(`guarantee 7: ${harm}`);
  }
}
