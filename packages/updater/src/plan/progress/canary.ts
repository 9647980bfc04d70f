import { named, type PodResources } from '@vpa/core/pod';
import { parseAmount } from '@vpa/core/quantity';
import type { ManagedPod } from '../../records/pod.ts';
import { newestOf, standsForCanary } from '../../state/newest-pods.ts';
import type { Canary, State } from '../../state/state.ts';
import type { Subject } from '../subject.ts';
import { grows, lowers, raisesLimit, type Change } from '../candidates/prediction.ts';
import { disrupts, isRescue, replaces, type Action, type Candidate } from '../decision.ts';
import {
  failureOf,
  hasPendingCut,
  isChangingSize,
  readyDeadline,
  stableAt,
  type PodFailure,
} from '../health/failure.ts';
import type { Settings } from '../settings.ts';
import { CACHE_DELAY } from './replacements.ts';

/** A recommendation drifts while the pods follow, and a canary stands for sizes down to this share of its own. */
const COVERED_SHARE = 0.95;

/** What came of the pod that got a smaller size first. `Void`: it is gone, or never got that size. */
export type CanaryResult =
  | { readonly outcome: 'Running'; readonly pod?: ManagedPod; readonly until?: number; readonly resizedAt?: number }
  | { readonly outcome: 'Passed'; readonly pod: ManagedPod }
  | { readonly outcome: 'Failed'; readonly pod: ManagedPod; readonly failure: PodFailure }
  | { readonly outcome: 'Void' };

/** Whether the action takes something away from a pod that has a node. The end of a boost does not count. */
export function shrinks({ reason, prediction }: Candidate): boolean {
  return reason !== 'BoostExpired' && reason !== 'Unschedulable' && prediction.changes.some(lowers);
}

function gains(change: Change): boolean {
  return grows(change) || raisesLimit(change);
}

/** Whether the pod is in trouble and would get more of something. It gets that at once, even with less of another. */
export function isHelped(candidate: Candidate): boolean {
  const { pod, reason, prediction } = candidate;
  // A pod whose resize was not applied shows a size that it may not have, so any new pod may have more.
  if (!pod.ready) return reason === 'ResizeNotApplied' || prediction.changes.some(gains);
  // A Ready pod has something to lose, so it must get what it lacked.
  const wasLacking = ({ container, resource }: Change): boolean =>
    resource === 'memory' && pod.terminations.some((each) => each.container === container && each.isOomKill);
  return isRescue(candidate) && prediction.changes.some((change) => wasLacking(change) && gains(change));
}

function needsCanary(action: Action, { verifyAdmission }: Settings): boolean {
  return (
    verifyAdmission &&
    action.action !== 'rollout' &&
    action.reason !== 'Reverted' &&
    shrinks(action) &&
    !isHelped(action)
  );
}

function amountsOf({ container, resource, to, limit }: Change): Canary['size'][number] {
  return { container, resource, request: Number(to), limit: limit.to === undefined ? undefined : Number(limit.to) };
}

function isWithin(change: Change, { size }: Canary): boolean {
  const { container, resource, request, limit = Infinity } = amountsOf(change);
  const tried = size.find((each) => each.container === container && each.resource === resource);
  if (!tried) return false;
  return request >= COVERED_SHARE * tried.request && limit >= COVERED_SHARE * (tried.limit ?? Infinity);
}

/** Whether a canary has shown this action to be safe. One that kept running says nothing about starting at its size. */
function isCoveredBy(canary: Canary | undefined, action: Action): boolean {
  if (!canary?.passed || (disrupts(action) && !canary.restarted)) return false;
  return action.prediction.changes.filter(lowers).every((change) => isWithin(change, canary));
}

/** Whether the action would be the first to try its smaller size. */
export function isCanary(action: Action, { settings, state }: { settings: Settings; state: State }): boolean {
  return needsCanary(action, settings) && !isCoveredBy(state.canary, action);
}

export function toCanary(action: Action, { workload, now }: Subject): Canary {
  return {
    at: now,
    ...(replaces(action) && { newestPods: newestOf(workload.pods) }),
    ...((!replaces(action) || hasPendingCut(action.pod)) && { pod: action.pod.uid }),
    size: action.prediction.changes.map(amountsOf),
    restarted: disrupts(action),
    passed: false,
  };
}

/** The canary's requests and limits as the pod has them. */
function sizeIn({ containers }: PodResources, { size }: Canary): Canary['size'] {
  return size.map(({ container, resource }) => {
    const { requests, limits } = named(containers, container) ?? {};
    const [request, limit] = [requests?.[resource], limits?.[resource]].map((value) =>
      value === undefined ? undefined : Number(parseAmount(resource, value)),
    );
    return { container, resource, request: request ?? 0, limit };
  });
}

function isResized(pod: ManagedPod, canary: Canary): boolean {
  return sizeIn(pod.actual, canary).every(({ request, limit }, index) => {
    const wanted = canary.size[index];
    return request === wanted?.request && limit === (wanted.limit ?? limit);
  });
}

/** The kubelet may apply a pending resize at any time, and there would then be two canaries. */
function mayYetBeResized(pod: ManagedPod, canary: Canary, { workload, now }: Subject): boolean {
  const isUnseen = workload.notes.get(pod.uid)?.sentAt !== undefined;
  return isUnseen || (pod.resize !== undefined && pod.resize !== 'Infeasible') || now < canary.at + CACHE_DELAY;
}

function judgePods(pods: readonly ManagedPod[], resizedAt: number | undefined, subject: Subject): CanaryResult {
  const { settings, now } = subject;
  for (const pod of pods) {
    const failure = failureOf(pod, subject);
    if (failure) return { outcome: 'Failed', pod, failure };
  }
  const endOf = (pod: ManagedPod) =>
    pod.phase === 'Succeeded' ? now : Math.max(stableAt(pod, settings), (resizedAt ?? 0) + settings.canaryPeriod);
  const pod = pods.reduce((soonest, other) => (endOf(other) < endOf(soonest) ? other : soonest));
  if (now >= endOf(pod)) return { outcome: 'Passed', pod };
  if (pod.ready) return { outcome: 'Running', pod, until: isChangingSize(pod) ? undefined : endOf(pod), resizedAt };
  const isOverdue = now >= readyDeadline(pod, subject);
  return isOverdue ? { outcome: 'Failed', pod, failure: { kind: 'NotReady', at: now } } : { outcome: 'Running', pod };
}

export function judgeCanary(canary: Canary, state: State, subject: Subject): CanaryResult {
  const pods = subject.workload.pods.filter((pod) => !pod.terminating && standsForCanary(pod, canary));
  const [first] = pods;
  if (!first) return canary.newestPods && state.trial ? { outcome: 'Running' } : { outcome: 'Void' };
  // Once it has been seen at the smaller size, it stays the canary even if it grows in another resource.
  if (!canary.newestPods && !canary.resizedAt && !isResized(first, canary))
    return mayYetBeResized(first, canary, subject) ? { outcome: 'Running', pod: first } : { outcome: 'Void' };
  // A pod's status does not say when a resize was applied, so the period begins when we first see that it was.
  const isApplied = (!canary.newestPods || first.resized !== undefined) && !isChangingSize(first);
  return judgePods(pods, isApplied ? (canary.resizedAt ?? subject.now) : undefined, subject);
}

/** If the eviction of a canary whose resize is stuck did not happen, the kubelet may apply that resize, or have done so. */
function resumed(canary: Canary, { workload, now }: Subject): Canary | undefined {
  const wasToGo = ({ uid }: ManagedPod): boolean => canary.newestPods !== undefined && uid === canary.pod;
  const pod = workload.pods.find((each) => !each.terminating && (hasPendingCut(each) || wasToGo(each)));
  return pod && { at: now, pod: pod.uid, size: sizeIn(pod.spec, canary), restarted: false, passed: false };
}

function withResult(canary: Canary, result: CanaryResult, subject: Subject): Canary | undefined {
  switch (result.outcome) {
    case 'Void':
      return resumed(canary, subject);
    case 'Running':
      return result.resizedAt && !canary.resizedAt ? { ...canary, resizedAt: result.resizedAt } : canary;
    case 'Failed':
      return canary.failed ? canary : { ...canary, failed: true };
    case 'Passed':
      return { ...canary, size: sizeIn(result.pod.actual, canary), passed: true };
  }
}

/** Returns the same object when nothing changes. A failed canary holds the others back until a rollback takes over. */
export function afterCanary(state: State, result: CanaryResult | undefined, subject: Subject): State {
  if (!state.canary) return state;
  const isRolledBack = (subject.health.sizes.rollback?.since ?? -Infinity) > state.canary.at;
  if (isRolledBack) return { ...state, canary: undefined };
  const canary = result ? withResult(state.canary, result, subject) : state.canary;
  return canary === state.canary ? state : { ...state, canary };
}
