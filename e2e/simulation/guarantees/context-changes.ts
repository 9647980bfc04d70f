import type { Vpa } from '@vpa/core/api';
import { WORKLOAD_PLURALS, workloadOf, type Controller } from '../cluster/objects.ts';
import { areEqual } from '../cluster/store.ts';
import type { World } from '../world.ts';

function targetsOf(vpa: Vpa | undefined): unknown {
  return vpa?.status?.recommendation?.containerRecommendations?.map(({ target }) => target);
}

function sizesOf(vpa: Vpa | undefined): { rollback?: { until: string }; oomKills?: { floor: string }[] } {
  return JSON.parse(vpa?.metadata.annotations?.['state.vpa/sizes'] ?? '{}') as object;
}

/** The floors are an input of admission, as the targets are. */
function floorsOf(vpa: Vpa | undefined): unknown {
  const { rollback, oomKills } = sizesOf(vpa);
  return [rollback, oomKills?.map(({ floor }) => floor)];
}

/** What the workload's owner has asked for. The updater's own restarts are left out. */
function intentOf(controller: Controller | undefined): unknown {
  return controller && [controller.spec.replicas, controller.spec.template.metadata.annotations?.['release']];
}

/**
 * Knows when a workload's planning context last changed: its VPA, its controller, its namespace's constraints or the
 * webhook's registration. The updater is not blamed for a change that came after it had decided.
 */
export class ContextChanges {
  /** As versions of the store. */
  readonly #changedAt = new Map<string, number>();

  constructor({ store, scenario, journal, clock }: World) {
    const change = (workload: string): unknown => this.#changedAt.set(workload, store.version);
    const changeAll = (namespace?: string, except?: string): void => {
      for (const { name, ...setup } of scenario.workloads) {
        if (name !== except && setup.namespace === (namespace ?? setup.namespace)) change(name);
      }
    };
    // The end of a rollback's hold changes the floor without a write.
    const holdEnds = new Map<string, number>();
    journal.listen(() => {
      for (const [workload, end] of holdEnds) {
        if (clock.now() < end) continue;
        change(workload);
        holdEnds.delete(workload);
      }
    });
    store.watch('verticalpodautoscalers', ({ before, after, object }) => {
      const isSame =
        areEqual(before?.spec, after?.spec) && [targetsOf, floorsOf].every((of) => areEqual(of(before), of(after)));
      if (!isSame) change(workloadOf(object));
      const holdEnd = Date.parse(sizesOf(after).rollback?.until ?? '');
      if (holdEnd > clock.now()) holdEnds.set(workloadOf(object), holdEnd);
    });
    for (const plural of Object.values(WORKLOAD_PLURALS)) {
      store.watch(plural, ({ before, after, object }) => {
        if (!areEqual(intentOf(before), intentOf(after))) change(workloadOf(object));
      });
    }
    store.watch('mutatingwebhookconfigurations', () => changeAll());
    store.watch('limitranges', ({ object }) => changeAll(object.metadata.namespace));
    const ownUseChangedAt = new Map<string, number>();
    const recountedAt = new Map<string | undefined, number>();
    store.watch('resourcequotas', ({ before, object }) => {
      if (!areEqual(before?.spec, object.spec)) changeAll(object.metadata.namespace);
      // The quota's count is a write of its own, which the updater can miss though it has seen the pod.
      else recountedAt.set(object.metadata.namespace, store.version);
    });
    store.watch('pods', ({ before, after, object }) => {
      const { namespace } = object.metadata;
      const sharesQuota = store.inNamespace('resourcequotas', namespace).length > 0;
      if (!sharesQuota || before?.spec.containers === after?.spec.containers) return;
      changeAll(namespace, workloadOf(object));
      ownUseChangedAt.set(workloadOf(object), store.version);
    });
    // A workload's own use of a quota must change for a pod to be replaced. It matters only if the updater missed it.
    journal.listen((fact) => {
      if (fact.type !== 'Disruption') return;
      const times = [ownUseChangedAt.get(fact.workload), recountedAt.get(fact.pods[0]?.metadata.namespace)];
      if (times.some((version = 0) => version >= fact.unseenFrom)) change(fact.workload);
    });
  }

  noneSince(workload: string, sinceVersion: number): boolean {
    return (this.#changedAt.get(workload) ?? 0) < sinceVersion;
  }
}
