import { describe, expect, it } from '@jest/globals';
import * as fc from 'fast-check';
import {
  formatQuantity,
  fromAmount,
  isWholeAmount,
  parseAmount,
  parseQuantity,
  QuantityError,
  readUsage,
} from './index.ts';

describe('a quantity', () => {
  it.each([
    ['1.5Gi', '1536Mi'],
    ['0.5Ki', '512'],
    ['1000Ki', '1000Ki'],
    ['560.57Mi', '587800248320m'],
    ['0.1', '100m'],
    ['.5', '500m'],
    ['5.', '5'],
    ['+2000m', '2'],
    ['1000', '1k'],
    ['-1500M', '-1500M'],
    ['1200001n', '1200001n'],
    ['0.1n', '1n'],
    ['1E', '1E'],
    ['1E3', '1e3'],
    ['12e5', '1200e3'],
    ['25e-2', '250e-3'],
    ['0Mi', '0'],
    [' 64Mi ', '64Mi'],
    ['9Ei', '9223372036854775807'],
    [128, '128'],
  ])('written %j is stored as %s', (written, canonical) => {
    expect(formatQuantity(parseQuantity(written))).toBe(canonical);
  });

  it.each(['', '.', 'Mi', '1 Gi', '1GB', '1K', '1gi', '1,5', '1e', '1e1.5', '0x10', '1e999999999', '9'.repeat(101)])(
    'written %j is refused',
    (written) => {
      expect(() => parseQuantity(written)).toThrow(QuantityError);
    },
  );

  it('keeps its value through writing and reading', async () => {
    const quantities = fc.record({
      nanos: fc.tuple(fc.bigInt(-99_999n, 99_999n), fc.constantFrom(1n, 10n ** 6n, 10n ** 9n, 2n ** 20n * 10n ** 9n)),
      notation: fc.constantFrom('binary', 'decimal', 'exponent'),
    });
    await fc.assert(
      fc.property(quantities, ({ nanos: [count, unit], notation }) => {
        expect(parseQuantity(formatQuantity({ nanos: count * unit, notation })).nanos).toBe(count * unit);
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});

describe('an amount', () => {
  it('rounds up to millicores and bytes', () => {
    expect(parseAmount('cpu', '1200001n')).toBe(2n);
    expect(parseAmount('memory', '1500m')).toBe(2n);
    expect(isWholeAmount('cpu', parseQuantity('1500m'))).toBe(true);
    expect(isWholeAmount('memory', parseQuantity('1500m'))).toBe(false);
  });

  it('is exact beyond what a double holds', () => {
    expect(parseAmount('memory', '9007199254740993')).toBe(9007199254740993n);
  });

  it('is written in decimal for CPU and in binary for memory', () => {
    expect(formatQuantity(fromAmount('cpu', 10n ** 14n))).toBe('100G');
    expect(formatQuantity(fromAmount('memory', 10n ** 14n))).toBe('97656250000Ki');
    expect(formatQuantity(fromAmount('memory', 628694953n))).toBe('628694953');
  });
});

it('usage reads as its exact amount, whatever its unit', async () => {
  const counts = fc.oneof(
    fc.bigInt(0n, 10n ** 14n),
    fc.bigInt(0n, 999_999n).map((millis) => millis * 10n ** 6n + 1n),
  );
  const units = fc.constantFrom('n', 'Ki', 'm', 'Mi', '');
  const property = fc.property(fc.constantFrom('cpu', 'memory'), counts, units, (resource, count, unit) => {
    expect(readUsage(resource, `${count}${unit}`)).toBe(Number(parseAmount(resource, `${count}${unit}`)));
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
});
