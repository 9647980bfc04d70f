import { describe, expect, it } from '@jest/globals';
import { aWorkload } from '../testing/index.ts';
import { inBatches } from './poll-batches.ts';
import { selectorFor } from './poll-selector.ts';
import { withPoll } from './recent-usage.ts';

describe('a round of polls', () => {
  const roundOf = (count: number) => {
    const names = Array.from({ length: count }, (_, index) => `team-${index}`);
    const batches = inBatches(names, { interval: 5000, leastGap: 40 });
    expect(batches.flatMap(({ namespaces }) => namespaces)).toEqual(names);
    return batches.map(({ namespaces, pause }) => [namespaces.length, pause]);
  };

  it('takes the interval, with a batch about every second at most', () => {
    expect(roundOf(0)).toEqual([[0, 5000]]);
    expect(roundOf(2)).toEqual(Array(2).fill([1, 2500]));
    expect(roundOf(20)).toEqual(Array(5).fill([4, 1000]));
  });

  it('takes longer where the rate limit calls for that', () => {
    expect(roundOf(260)).toEqual([...Array(10).fill([25, 1000]), [10, 400]]);
  });
});

describe('the selector of a poll', () => {
  const podsOf = (app: string, count: number) =>
    Array.from({ length: count }, () => ({ labels: { team: 'shop', app } }));
  const wanted = [...podsOf('web', 2), ...podsOf('api', 2)];

  it('names the label that leaves out the most pods', () => {
    expect(selectorFor(wanted, [...wanted, ...podsOf('db', 50)])).toBe('app in (api,web)');
  });

  it('is left out in a small namespace, and where no label covers every wanted pod', () => {
    expect(selectorFor(wanted, [...wanted, ...podsOf('db', 49)])).toBeUndefined();
    expect(selectorFor([...wanted, { labels: {} }], [...wanted, ...podsOf('db', 500)])).toBeUndefined();
  });
});

describe('a poll', () => {
  const { pods } = aWorkload();
  const metrics = (name: string, timestamp: string, usage: Record<string, string>) => ({
    metadata: { name },
    timestamp,
    containers: [{ name: 'app', usage }],
  });
  const amountsAfter = (...polls) =>
    polls
      .reduce((usage, poll) => withPoll(usage, pods, poll), new Map())
      .get('a')?.[0]
      .memory.map(({ amount }) => amount);

  it('adds a sample once, however often it is served', () => {
    const [first, second] = ['00', '15'].map((seconds) => [
      metrics('a', `2026-01-01T00:00:${seconds}Z`, { memory: `1${seconds}` }),
    ]);
    expect(amountsAfter(first, first, second, second)).toEqual([100, 115]);
  });

  it('drops a value that is larger than any machine, which would grow a pod to its ceiling', () => {
    const [good, huge] = [
      metrics('a', '2026-01-01T00:00:00Z', { memory: '100' }),
      metrics('a', '2026-01-01T00:00:15Z', { memory: '1e18' }),
    ];
    expect(amountsAfter([good], [huge])).toEqual([100]);
  });

  it("loses no good value to another that is malformed, nor to a node's wrong clock", () => {
    const poll = [
      metrics('b', 'never', { memory: '1' }),
      metrics('a', '2026-01-01T00:00:00Z', { cpu: 'lots', memory: '100' }),
    ];
    expect(amountsAfter([metrics('a', '2126-01-01T00:00:00Z', { memory: '5' })], poll)).toEqual([100]);
  });
});
