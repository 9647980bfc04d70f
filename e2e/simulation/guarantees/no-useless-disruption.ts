import type { Resource } from '@vpa/core/quantity';
import type { Pod } from '../../cluster/kinds.ts';
import { fitsNode } from '../cluster/nodes.ts';
import { isActive, requestsOf, sizeOf } from '../cluster/objects.ts';
import type { Disruption, Submission } from '../journal.ts';
import type { World } from '../world.ts';
import type { ContextChanges } from './context-changes.ts';
import { changedNothing, type Vacancy, type Replacements } from './replacements.ts';
import type { Rollbacks } from './rollbacks.ts';

function findUnwanted({ workload, means, pods, unseenFrom }: Disruption, world: World, changes: ContextChanges) {
  if (!world.scenario.handles('updater', workload)) return 'it is out of scope';
  const { kind, ignoresDisruptions } = world.apps.setupOf(workload);
  const failsJob = kind === 'Job' && !ignoresDisruptions && pods.some(({ status }) => status?.phase === 'Running');
  if (failsJob) return 'that counts as a failure of its Job';
  const mode = world.store.get('verticalpodautoscalers', workload)?.spec.updatePolicy?.updateMode ?? 'Recreate';
  const allowed = means === 'restart' ? ['InPlace', 'InPlaceOrRecreate'] : ['Auto', 'Recreate', 'InPlaceOrRecreate'];
  return changes.noneSince(workload, unseenFrom) && !allowed.includes(mode) ? `its mode is ${mode}` : undefined;
}

function meetsRequirement({ workload, pods }: Vacancy, replacement: Pod, { scenario }: World): boolean {
  const { requirement } = scenario.workloads.find(({ name }) => name === workload) ?? {};
  if (!requirement || pods.some(({ spec }) => !spec.nodeName)) return true;
  const sign = requirement.changeRequirement === 'TargetHigherThanRequests' ? 1 : -1;
  const moves = (disrupted: Pod, resource: Resource): boolean =>
    requestsOf(replacement).some(
      (to, index) => sign * (to[resource] - (requestsOf(disrupted)[index]?.[resource] ?? 0)) > 0,
    );
  return pods.some((disrupted) => requirement.resources.some((resource) => moves(disrupted, resource as Resource)));
}

/** In a rollout, the pod that takes the place of an evicted one can come from another ReplicaSet. */
function tookRoomOf({ means, pods, at }: Vacancy, { metadata }: Pod): boolean {
  const isOfOtherOwner = pods.every(
    (pod) => pod.metadata.ownerReferences?.[0]?.uid !== metadata.ownerReferences?.[0]?.uid,
  );
  return means === 'eviction' && isOfOtherOwner && Date.parse(metadata.creationTimestamp ?? '') >= at;
}

function findWaste(vacancy: Vacancy, { verdict }: Submission, world: World, rollbacks: Rollbacks): string | undefined {
  const { scenario, store } = world;
  if (!('created' in verdict)) {
    // A quota counts a pod until it has gone.
    const pods = store.ofWorkload('pods', vacancy.workload);
    const isMakingRoom = !pods.every(isActive);
    return isMakingRoom || pods.some((pod) => tookRoomOf(vacancy, pod))
      ? undefined
      : `its replacement is refused: ${verdict.reason}`;
  }
  const { created } = verdict;
  if (changedNothing(vacancy, created) && !vacancy.pods.some((pod) => rollbacks.isInDoubt(pod)))
    return `its replacement has the same ${sizeOf(created)}`;
  if (scenario.fitsLargestNode && !fitsNode(created, scenario)) return 'its replacement fits no node';
  const isAllowed = rollbacks.restores(vacancy) || meetsRequirement(vacancy, created, world);
  return isAllowed ? undefined : 'its replacement is against the eviction requirements';
}

/** Guarantee 1, judged by what really came of each disruption for which the updater knew all that mattered. */
export function watchForUselessDisruption(
  world: World,
  replacements: Replacements,
  changes: ContextChanges,
  rollbacks: Rollbacks,
): void {
  const { journal, scenario, store } = world;
  /** By workload, as a version of the store: when a webhook at fault last let a replacement through. */
  const missizedAt = new Map<string, number>();
  replacements.listen({
    disrupted(disruption) {
      const unwanted = findUnwanted(disruption, world, changes);
      if (unwanted) journal.fail(`guarantee 1: ${disruption.means} in ${disruption.workload}, though ${unwanted}`);
    },
    answered(vacancy, submission) {
      const { bypass, webhookBehindOn } = submission;
      const isWebhookAtFault = bypass === 'Fault' || webhookBehindOn.length > 0 || (bypass && scenario.trustsWebhook);
      const isCreated = 'created' in submission.verdict;
      if (isWebhookAtFault && isCreated) missizedAt.set(vacancy.workload, store.version);
      // Such a pod may have taken the room that its siblings were to have in a quota.
      const isCrowdedOut = !isCreated && (missizedAt.get(vacancy.workload) ?? 0) >= vacancy.unseenFrom;
      if (isWebhookAtFault || isCrowdedOut || !changes.noneSince(vacancy.workload, vacancy.unseenFrom)) return;
      journal.count('judged: replacements');
      const waste = findWaste(vacancy, submission, world, rollbacks);
      if (waste) journal.fail(`guarantee 1: ${vacancy.means} in ${vacancy.workload}, and ${waste}`);
    },
  });
}
