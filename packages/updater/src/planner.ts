import type { Context } from '@vpa/core/component';
import { mapWithPauses } from '@vpa/core/runtime';
import { readMemoryUsage, type UsageDependencies } from './memory-usage.ts';
import type { PredictionCache } from './plan/candidates/prediction-cache.ts';
import { planAssessed, tryToAssess, type ClusterPlan } from './plan/cluster-plan.ts';
import { cutsMemoryInPlace } from './plan/gates/shrinking.ts';
import type { Settings } from './plan/settings.ts';
import { actionsOf, type Plan } from './plan/workload-plan.ts';
import type { Workload } from './plan/workload.ts';

type PlannerDependencies = UsageDependencies & Pick<Context, 'clock'>;

function needsUsage(plan: Plan): boolean {
  return actionsOf(plan).some(cutsMemoryInPlace);
}

/** Runs the pure code of `plan/` on a snapshot. */
export class Planner {
  readonly #dependencies: PlannerDependencies;
  readonly #settings: Settings;
  readonly #predictions: PredictionCache;

  constructor(dependencies: PlannerDependencies, settings: Settings, predictions: PredictionCache) {
    this.#dependencies = dependencies;
    this.#settings = settings;
    this.#predictions = predictions;
  }

  /** If the plan cuts a memory limit in place, it is made again with what the containers of that namespace use. */
  async plan(workloads: readonly Workload[]): Promise<ClusterPlan> {
    const settings = this.#settings;
    const now = this.#dependencies.clock.now();
    // Assessing is most of the cost, and takes seconds in a very large cluster.
    const assessed = await mapWithPauses(workloads, (workload) =>
      tryToAssess({ workload, settings, now }, this.#predictions.predictorFor),
    );
    const first = planAssessed(assessed, settings, now);
    const namespaces = first.plans.filter(needsUsage).map(({ assessment }) => assessment.workload.vpa.namespace);
    if (namespaces.length === 0) return first;

    const usage = await readMemoryUsage(new Set(namespaces), this.#dependencies);
    const withUsage = assessed.map((each) => {
      const memoryUsage = usage.get(each.workload.vpa.namespace);
      return memoryUsage ? { ...each, workload: { ...each.workload, memoryUsage } } : each;
    });
    return planAssessed(withUsage, settings, now);
  }
}
