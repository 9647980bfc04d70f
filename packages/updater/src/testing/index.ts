export { HOUR, MINUTE, NOW } from './pods.ts';
export { aBudget, aWorkload, decide, outcomesOf, planCluster, planFor, settingsWith, stateAfter } from './workloads.ts';

/** Lets several pods go in one pass, so that a test can see the other limits. */
export const ON_TRUST = '--use-admission-controller-status=false';
