import { expect, it } from '@jest/globals';
import { MissingPermissions } from '@vpa/core/kube';
import { aLogger, FakeClock } from '@vpa/core/testing';
import { PredictionCache } from './plan/candidates/prediction-cache.ts';
import { Planner } from './planner.ts';
import { aWorkload, NOW, outcomesOf, settingsWith } from './testing/index.ts';

const SIZE = { cpu: '100m', memory: '2Gi' };
const GUARANTEED = { requests: SIZE, limits: SIZE };

/** A workload whose only pod is to go from 2Gi to 500Mi in place. */
function aShrinkingWorkload() {
  return aWorkload({
    template: GUARANTEED,
    pods: [GUARANTEED],
    target: { cpu: '100m', memory: '500Mi' },
    updatePolicy: { updateMode: 'InPlaceOrRecreate', minReplicas: 1 },
  });
}

/** Its metrics API shows every pod `a` using this much memory. */
function aPlanner(memory) {
  const reads = [];
  async function* list({ namespace }) {
    reads.push(namespace);
    yield { items: [{ metadata: { name: 'a' }, containers: [{ name: 'app', usage: { memory } }] }] };
  }
  const log = aLogger();
  const dependencies = { clock: new FakeClock(NOW), log, permissions: new MissingPermissions(log), client: { list } };
  return { reads, planner: new Planner(dependencies, settingsWith(), new PredictionCache()) };
}

it.each([
  ['300Mi', 'resize'],
  ['1500Mi', 'MemoryInUse'],
])('plans a cut of a memory limit with the %s that the container uses: %s', async (memory, outcome) => {
  const { plans } = await aPlanner(memory).planner.plan([aShrinkingWorkload()]);
  expect(outcomesOf(plans[0])).toEqual({ a: outcome });
});

it('reads usage once for a namespace that needs it, and for no other', async () => {
  const { planner, reads } = aPlanner('300Mi');
  await planner.plan([aWorkload()]);
  expect(reads).toEqual([]);
  await planner.plan([aShrinkingWorkload(), aShrinkingWorkload()]);
  expect(reads).toEqual(['shop']);
});

it('lets Lease renewals and health checks run while it plans a large cluster', async () => {
  const order = [];
  setImmediate(() => order.push('other work'));
  await aPlanner('300Mi').planner.plan(Array(500).fill(aWorkload()));
  order.push('planned');
  expect(order).toEqual(['other work', 'planned']);
});
