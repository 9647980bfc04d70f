import { describe, expect, it } from '@jest/globals';
import { ApiError } from '@vpa/core/kube';
import { aLogger } from '@vpa/core/testing';
import { planFor } from '../testing/index.ts';
import { aPod } from '../testing/pods.ts';
import { isStillNeeded } from './live-read.ts';

const RESIZED = { requests: { cpu: '500m' } };
const STUCK = {
  ...RESIZED,
  reported: { cpu: '100m' },
  conditions: [{ type: 'PodResizePending', status: 'True', reason: 'Infeasible' }],
};

function evictionOf(pod) {
  const [decision] = planFor({ pods: [pod, RESIZED] }).decisions;
  expect(decision.action).toBe('evict');
  return decision;
}

function serving(read) {
  async function* list() {
    yield { items: read() };
  }
  return { client: { list }, log: aLogger() };
}

const unreachable = serving(() => {
  throw new ApiError('no answer', { status: 0 });
});

describe('the replacement of a pod whose resize is stuck in the cache', () => {
  it.each([
    ['goes ahead if it really is', [aPod('a', 'Deployment', STUCK)], true],
    ['is called off if the kubelet has applied it since', [aPod('a', 'Deployment', RESIZED)], false],
    ['is called off if the pod has gone', [], false],
  ])('%s', async (_, live, isNeeded) => {
    const environment = serving(() => live);
    expect(await isStillNeeded(evictionOf(STUCK), environment)).toBe(isNeeded);
  });

  it('is called off if the pod cannot be read, unlike that of any other pod', async () => {
    expect(await isStillNeeded(evictionOf(STUCK), unreachable)).toBe(false);
    expect(await isStillNeeded(evictionOf({}), unreachable)).toBe(true);
  });
});

it('a resize that replaces a pending one is called off if the kubelet has applied that since', async () => {
  const updatePolicy = { updateMode: 'InPlace', minReplicas: 1 };
  const flags = ['--feature-gates=InPlace=true'];
  const [action] = planFor({ pods: [STUCK], target: { cpu: '300m' }, updatePolicy, flags }).decisions;
  const isNeededAt = (live) =>
    isStillNeeded(
      action,
      serving(() => [aPod('a', 'Deployment', live)]),
    );
  expect(action.action).toBe('resize');
  expect([await isNeededAt(STUCK), await isNeededAt(RESIZED)]).toEqual([true, false]);
});

describe('the eviction of a pod that is not Ready in the cache', () => {
  const down = { state: 'Unready' };

  it.each([
    ['goes ahead if it really is not', down, true],
    ['is called off if it has become Ready since', {}, false],
    ['is called off if it has been resized since', { ...down, ...RESIZED }, false],
  ])('%s', async (_, live, isNeeded) => {
    const environment = serving(() => [aPod('a', 'Deployment', live)]);
    expect(await isStillNeeded(evictionOf(down), environment)).toBe(isNeeded);
  });
});
