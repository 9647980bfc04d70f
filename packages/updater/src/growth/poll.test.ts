import { describe, expect, it } from '@jest/globals';
import { aWorkload } from '../testing/index.ts';
import { selectorFor } from './poll-selector.ts';
import { withPoll } from './recent-usage.ts';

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
