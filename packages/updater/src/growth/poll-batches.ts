import type { Configuration } from '../configuration.ts';

/** The polls of this span start together, since waking up for each one takes a third of the updater's CPU. */
const BATCH_SPAN = 1000;

export interface PollBatch {
  readonly namespaces: readonly string[];
  /** Milliseconds until the next batch. */
  readonly pause: number;
}

/** Spreads one poll of each namespace evenly over the interval, or over as long as the rate limit calls for. */
export function inBatches(
  namespaces: readonly string[],
  { interval, leastGap }: Configuration['growthPolls'],
): PollBatch[] {
  if (namespaces.length === 0) return [{ namespaces, pause: interval }];
  const gap = Math.max(interval / namespaces.length, leastGap);
  const size = Math.ceil(BATCH_SPAN / gap);
  return Array.from({ length: Math.ceil(namespaces.length / size) }, (_, index) => {
    const due = namespaces.slice(index * size, (index + 1) * size);
    return { namespaces: due, pause: due.length * gap };
  });
}
