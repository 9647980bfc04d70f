import { expect, it } from '@jest/globals';
import { wait } from '../plan/decision.ts';
import { MINUTE, NOW } from '../testing/index.ts';
import { planFor } from '../testing/workloads.ts';
import { Stalls } from './stalls.ts';

const plan = planFor({ pods: [{}, {}] });
const [eviction] = plan.decisions;
const tolerance = wait('EvictionTolerance', 'no more pods may be down');
const canary = wait('CanaryRunning', 'another pod goes first', { until: Infinity });
const cooldown = wait('Cooldown', 'the last update was a moment ago', { event: 'Normal' });

/** The reason of the stall at the last of these passes, which are ten minutes apart. */
function stallAfter(...passes) {
  const stalls = new Stalls();
  const observe = (decisions, index) =>
    stalls.observe({ ...plan, decisions, assessment: { ...plan.assessment, now: NOW + index * 10 * MINUTE } });
  return passes.map(observe).at(-1)?.wait.reason;
}

it('counts the time of a canary towards the wait that follows it', () => {
  expect(stallAfter([tolerance], [canary])).toBeUndefined();
  expect(stallAfter([tolerance], [canary], [tolerance])).toBe('EvictionTolerance');
});

it('counts afresh after a wait that the owner asked for', () => {
  expect(stallAfter([tolerance], [cooldown], [tolerance])).toBeUndefined();
});

it('sees no stall while a pod is being updated', () => {
  expect(stallAfter([tolerance], [canary], [eviction, tolerance])).toBeUndefined();
});
