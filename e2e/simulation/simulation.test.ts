import { beforeAll, describe, expect, it } from '@jest/globals';
import { describeViolation, simulate, sumTallies } from './index.ts';

const SEEDS = Array.from({ length: 20 }, (_, index) => index + 1);

const DISRUPTIONS = ['evictions', 'rollouts', 'resizes', 'restarts'];
const FAULTS = [
  'a component frozen',
  'a component lags',
  'a component on a bad connection',
  'a component out of touch',
  'API server down',
  'broken release',
  'controllers stuck',
  'dependency down',
  'crash after a request',
  'crash before a request',
  'lost answer',
  'lost request',
  'metrics down',
  'missing target',
  'outage',
  'registration tampered with',
  'resizes deferred',
  'resizes failing',
  'SIGKILL',
  'SIGTERM',
  'webhook overwritten',
  'webhook unreachable',
];
const JUDGED = [
  'replacements',
  'failed replacements',
  'limited pods',
  'Fail policies',
  'history after a shutdown',
  'history after ten passes',
  'restarts',
  'cuts after a canary',
  'cuts of a memory limit in place',
  'rollbacks',
  'sizes after a rollback',
  'waits',
];

describe('the simulation', () => {
  const runs = [];
  beforeAll(async () => {
    for (const seed of SEEDS) runs.push(await simulate(seed));
  });

  it('finds no guarantee broken', () => {
    expect(runs.filter(({ violation }) => violation !== undefined).map(describeViolation)).toEqual([]);
  });

  // The sign shows that the seed still plays its case.
  it.each([
    ['two namespaces race for the tokens of the rate limit', 160_484, 'StateNotStored on careless'],
    ['a pass has one token, and a workload that waits is planned first', 202_038, 'StateNotStored on careless'],
    ['a rollback in our own rollout runs into a quota', 194_890, 'Event RolledBack on web'],
  ])('keeps the guarantees when %s', async (_, seed, sign) => {
    const { violation, trace } = await simulate(seed);

    expect(trace.some((line) => line.includes(sign))).toBe(true);
    expect(violation).toBeUndefined();
  });

  it('plays the same run for the same seed, and another for another', async () => {
    expect(await simulate(SEEDS[0])).toEqual(runs[0]);
    expect(runs[1].trace).not.toEqual(runs[0].trace);
  });

  it.each([
    ['each kind of disruption', DISRUPTIONS],
    ['each kind of fault', FAULTS.map((fault) => `faults: ${fault}`)],
    ['something for each judge', [...JUDGED.map((what) => `judged: ${what}`), 'passes on stale caches']],
  ])('contains %s', (_, kinds) => {
    const totals = sumTallies(runs.map(({ tally }) => tally));
    expect(kinds.filter((kind) => !totals.has(kind))).toEqual([]);
  });

  it('names the seed of a failure, and the command that repeats it', () => {
    expect(describeViolation({ ...runs[1], violation: 'guarantee 2: too soon' })).toBe(
      `seed ${SEEDS[1]}: guarantee 2: too soon (hack/simulate.sh --seed ${SEEDS[1]} --trace)`,
    );
  });
});
