import { isAction, type Wait } from '../plan/decision.ts';
import type { Plan } from '../plan/workload-plan.ts';

const STALLED_AFTER_PASSES = 10;
const LEAST_STALLED_AFTER = 30_000;

/** A workload that has waited longer than it should. */
export interface Stall {
  readonly wait: Wait;
  readonly since: number;
}

/** A wait with a Normal Event is one that the VPA's owner asked for, and a timer that runs says when it ends. */
function isUnexpected({ event, until = 0, reason }: Wait, now: number): boolean {
  return event === 'Warning' || (event === undefined && reason !== 'Boosted' && until <= now);
}

/** Notices the workloads whose update gets nowhere. After a restart, the time counts afresh. */
export class Stalls {
  /** By the UID of the VPA. */
  readonly #waiting = new Map<string, { readonly since: number; readonly pods: number }>();

  /** `failure` says why the workload's last turn failed, if it did. */
  observe({ assessment, decisions }: Plan, failure?: Wait): Stall | undefined {
    const { workload, settings, candidates, now } = assessment;
    const { uid } = workload.vpa;
    const waits = decisions.filter((decision) => decision.action === 'wait');
    const wait = (candidates.length > 0 ? failure : undefined) ?? waits.find((each) => isUnexpected(each, now));
    const known = this.#waiting.get(uid);
    if (!wait) {
      // A canary is no stall, but it has no Event either, so the time runs on for the wait that may follow it.
      if (!waits.some(({ reason }) => reason === 'CanaryRunning')) this.#waiting.delete(uid);
      return undefined;
    }
    const since = known && candidates.length >= known.pods ? known.since : now;
    this.#waiting.set(uid, { since, pods: candidates.length });
    const patience = Math.max(STALLED_AFTER_PASSES * settings.interval, LEAST_STALLED_AFTER);
    const isMoving = !failure && decisions.some(isAction);
    return now >= since + patience && !isMoving ? { wait, since } : undefined;
  }

  forget(uid: string): void {
    this.#waiting.delete(uid);
  }
}
