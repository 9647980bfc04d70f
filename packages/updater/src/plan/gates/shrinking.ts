import type { ManagedPod } from '../../records/pod.ts';
import { formatAmount, lowersLimit, type Change } from '../candidates/prediction.ts';
import type { PlanningContext } from '../context.ts';
import { wait, type Action, type Resize, type Wait } from '../decision.ts';
import type { FailingPod } from '../health/blame.ts';
import {
  describeFailure,
  failureOf,
  hasPendingCut,
  hasUnappliedResize,
  isSizeInDoubt,
  stableAt,
} from '../health/failure.ts';
import { isCanary, isHelped, shrinks } from '../progress/canary.ts';
import { findUnreadableState } from './controls.ts';

/** A memory limit that is cut in place stays this many percent above the container's use. */
const MEMORY_MARGIN_PERCENT = 10n;

function findFailingPod({ reason }: Action, context: PlanningContext): Pick<FailingPod, 'pod' | 'failure'> | undefined {
  const { health, canary, pods, settings, now } = context;
  if (canary?.outcome === 'Failed') return canary;
  // Only a replacement ends the doubt about a resize, so that doubt cannot hold the replacement back.
  if (reason === 'ResizeNotApplied') return health.failing[0];
  // Such a pod shows the size that it was given back, but may still have the one that failed.
  const pod = pods.find(
    (each) => hasUnappliedResize(each, context) || (isSizeInDoubt(each, now) && now < stableAt(each, settings)),
  );
  const container = pod?.terminations[0]?.container;
  return (
    health.failing[0] ?? (pod && { pod, failure: failureOf(pod, context) ?? { kind: 'CrashLoop', container, at: now } })
  );
}

/** While a pod fails at a size that we gave it, no other pod is made smaller, whatever the cause of the failure. */
export function noShrunkPodIsFailing(action: Action, context: PlanningContext): Wait | undefined {
  const failing = shrinks(action) && !isHelped(action) ? findFailingPod(action, context) : undefined;
  if (!failing) return undefined;
  const message = `no pod is made smaller while pod ${failing.pod.name} fails: ${describeFailure(failing.failure)}`;
  return wait('PodFailing', message, { event: 'Warning' });
}

/** The canary itself may need another method, if its resize has failed. Until that works, the resize may still be applied. */
function findOtherCanary(
  own: ManagedPod,
  { state, canary, pods }: PlanningContext,
): { pod?: ManagedPod; until?: number } | undefined {
  if (canary?.outcome === 'Running') {
    const isOwn = state.canary?.pod === own.uid || (canary.pod === own && own.resize !== undefined);
    return isOwn ? undefined : canary;
  }
  const resumed = canary?.outcome === 'Void' ? state.canary?.pod : undefined;
  const isTrying = (pod: ManagedPod): boolean => hasPendingCut(pod) || pod.uid === resumed;
  const pod = isTrying(own) ? undefined : pods.find(isTrying);
  return pod && { pod };
}

/** A smaller size goes to one pod first. The others follow once that pod has been Ready for the canary period. */
export function canaryHasStayedReady(action: Action, context: PlanningContext): Wait | undefined {
  if (!isCanary(action, context)) return undefined;
  const running = findOtherCanary(action.pod, context);
  if (context.ledger.hasCanary === true || running) {
    const message = `${running?.pod ? `pod ${running.pod.name}` : 'another pod'} tries the smaller size first, for --canary-period`;
    return wait('CanaryRunning', message, { until: running?.until });
  }
  if (action.pod.ready) return undefined;
  return wait('NoReadyCanary', 'a smaller size is tried on a Ready pod first, and this pod is not Ready', {
    event: 'Normal',
  });
}

/** The canary and the floors are of no use if they cannot be stored. */
export function stateIsReadable(action: Action, { workload }: PlanningContext): Wait | undefined {
  return shrinks(action) ? findUnreadableState(workload) : undefined;
}

function memoryLimitCuts({ prediction }: Action): Change[] {
  return prediction.changes.filter((change) => change.resource === 'memory' && lowersLimit(change));
}

export function cutsMemoryInPlace(action: Action): boolean {
  return action.action === 'resize' && memoryLimitCuts(action).length > 0;
}

/** A container is killed as soon as it is above its new limit. One that restarts for the resize soon uses as much again. */
export function memoryLimitStaysAboveUse(resize: Resize, { workload }: PlanningContext): Wait | undefined {
  const usage = workload.memoryUsage?.get(resize.pod.name);
  for (const { container, limit } of memoryLimitCuts(resize)) {
    const used = usage?.get(container);
    if (used === undefined || (limit.to ?? 0n) * 100n >= used * (100n + MEMORY_MARGIN_PERCENT)) continue;
    const message = `container ${container} of pod ${resize.pod.name} uses too much memory for a limit of ${formatAmount('memory', limit.to)}`;
    return wait('MemoryInUse', message, { event: 'Normal' });
  }
  return undefined;
}
