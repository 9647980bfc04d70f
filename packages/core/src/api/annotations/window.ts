import { Cron } from 'croner';
import { LRUCache } from 'lru-cache';
import { parseDuration } from '../../runtime/duration.ts';

/** A recurring stretch of time: it opens on a schedule and stays open for `length` milliseconds. */
export interface Window {
  /** Five cron fields. They are kept as text because a parsed schedule takes 85 kB. */
  readonly schedule: string;
  readonly timeZone: string;
  readonly length: number;
}

const MAX_WINDOWS = 20;

/** Checks a zone's name and gives its one spelling. Remembered, since each check allocates memory outside the heap. */
const timeZones = new LRUCache<string, string>({
  max: 1000,
  memoMethod(timeZone) {
    // The list lacks aliases and other spellings, but reading it does not load 8 MiB of locale data.
    if (timeZone === 'UTC' || Intl.supportedValuesOf('timeZone').includes(timeZone)) return timeZone;
    try {
      return new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
    } catch {
      throw new Error(`${JSON.stringify(timeZone)} is not a time zone`);
    }
  },
});

/** Every pod that waits asks in every pass, and each answer means parsing the schedule. */
const knownStarts = new WeakMap<Window, { after: number; start: number }>();

function nextStart(window: Window, after: number): number {
  const known = knownStarts.get(window);
  if (known && known.after <= after && after < known.start) return known.start;
  const start =
    new Cron(window.schedule, { timezone: window.timeZone }).nextRun(new Date(after))?.getTime() ?? Infinity;
  knownStarts.set(window, { after, start });
  return start;
}

/** Without a time zone, which has no bearing on the answer and would triple its cost in memory. */
function everStarts(schedule: string): boolean {
  return new Cron(schedule, { utcOffset: 0 }).nextRun(new Date(0)) !== null;
}

function parseWindow(text: string): Window {
  const fields = text.split(' ');
  const [duration, timezone] = fields.slice(5);
  if (duration === undefined || timezone === undefined || fields.length > 7) {
    throw new Error('a window is five cron fields, a length and a time zone');
  }
  const length = parseDuration(duration);
  if (length <= 0) throw new Error('the length must be above zero');
  const window = { schedule: fields.slice(0, 5).join(' '), timeZone: timeZones.memo(timezone), length };
  if (!everStarts(window.schedule)) throw new Error('the schedule names a day that never comes');
  return window;
}

/** Each write of a VPA's status has its annotations read again, and a policy gives thousands of VPAs the same windows. */
const parsedWindows = new LRUCache<string, Window>({
  maxSize: 100_000,
  sizeCalculation: (_, text) => text.length,
  memoMethod: (text) => parseWindow(text),
});

/** Reads `0 2 * * 6 4h Europe/Berlin`, or several such joined by `;`. */
export function parseWindows(text: string): Window[] {
  const parts = text
    .split(';')
    .map((part) => part.trim())
    .filter((part) => part !== '');
  if (parts.length === 0 || parts.length > MAX_WINDOWS) throw new Error(`give 1 to ${MAX_WINDOWS} windows`);
  return parts.map((part) => parsedWindows.memo(part.split(/\s+/).join(' ')));
}

/** The first moment from `now` on at which one of the windows is open. */
export function nextOpen(windows: readonly Window[], now: number): number {
  const starts = windows.map((window) => nextStart(window, now - window.length));
  return Math.max(now, Math.min(...starts));
}
