import { parseAmount, type Resource } from './amount.ts';

/** How metrics-server writes usage. With this few digits, the arithmetic of doubles is exact. */
const USUAL = { cpu: /^\d{1,12}n$/, memory: /^\d{1,12}Ki$/ };

/** Millicores or bytes. Nothing for a value that is absent or negative. Throws on one that is malformed. */
export function readUsage(resource: Resource, value: string | number | undefined): number | undefined {
  if (value === undefined) return undefined;
  // A pass reads tens of thousands, and big integers take ten times as long.
  if (typeof value === 'string' && USUAL[resource].test(value)) {
    const count = Number.parseInt(value, 10);
    return resource === 'cpu' ? Math.ceil(count / 1e6) : count * 1024;
  }
  const amount = Number(parseAmount(resource, value));
  return amount < 0 ? undefined : amount;
}
