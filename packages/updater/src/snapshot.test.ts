import { describe, expect, it } from '@jest/globals';
import { RecordStore } from '@vpa/core/kube';
import { checkPod, matchesSelector } from '@vpa/core/scope';
import { aRecommendation, aScope, aVpa, FakeClock, labelSets, podFacts, scopes } from '@vpa/core/testing';
import { buildWebhookConfiguration } from '@vpa/core/webhook-config';
import * as fc from 'fast-check';
import { isAction } from './plan/decision.ts';
import { Snapshots } from './snapshot.ts';
import { watchSources } from './sources.ts';
import { PodLog } from './state/pod-log.ts';
import { NOW, planCluster, settingsWith } from './testing/index.ts';
import { aPod, aPodSpec, HOUR } from './testing/pods.ts';
import { planFor, stateAfter } from './testing/workloads.ts';

function aRegistration(scope = aScope(), failurePolicy = 'Ignore') {
  const settings = { scope, failurePolicy, failOpenNamespaces: ['kube-system'], ownNamespace: 'vpa' };
  return buildWebhookConfiguration({ ...settings, clientConfig: {}, timeoutSeconds: 30 });
}

/** The objects of a StatefulSet whose two pods need more CPU, by resource. */
function aCluster({ namespace = 'shop', namespaceLabels = {}, labels = {}, templateLabels = labels, ...others } = {}) {
  const inNamespace = (object) => ({ ...object, metadata: { ...object.metadata, namespace } });
  const template = { metadata: { labels: { app: 'web', ...templateLabels } }, spec: aPodSpec() };
  const spec = { replicas: 2, selector: { matchLabels: { app: 'web' } }, template };
  return {
    namespaces: [
      { metadata: { name: namespace, labels: { ...namespaceLabels, 'kubernetes.io/metadata.name': namespace } } },
    ],
    statefulsets: [inNamespace({ metadata: { name: 'web' }, spec, status: { updatedReplicas: 2 } })],
    pods: ['a', 'b'].map((name) => inNamespace(aPod(name, 'StatefulSet', { labels }))),
    verticalpodautoscalers: [inNamespace(vpaFor())],
    mutatingwebhookconfigurations: [aRegistration()],
    ...others,
  };
}

function vpaFor(metadata = {}, updateMode = 'Recreate') {
  const spec = { targetRef: { kind: 'StatefulSet', name: 'web' }, updatePolicy: { updateMode } };
  return aVpa({ metadata, spec, recommendations: [aRecommendation('app', { cpu: '500m' })] });
}

function snapshotsOf(cluster, scope = aScope()) {
  const watch = ({ resource, toRecord }) => {
    const objects = cluster[resource.plural] ?? [];
    const store = new RecordStore(toRecord, (_, problem) => expect(problem).toBeUndefined());
    if (objects !== 'forbidden') for (const object of objects) store.put(object);
    return Object.assign(store, { forbidden: objects === 'forbidden' });
  };
  const sources = watchSources({ caches: { watch }, clock: new FakeClock() }, { scope, verifyAdmission: true });
  return {
    sources,
    snapshots: new Snapshots(sources, {
      states: { read: () => ({ state: cluster.state ?? {}, sizes: {}, isStateOurs: true }) },
      podLog: new PodLog(),
    }),
  };
}

async function planOf(cluster, { scope = aScope(), flags = [] } = {}) {
  const workloads = await snapshotsOf(cluster, scope).snapshots.ofCluster();
  const settings = { ...settingsWith(...flags), objectSelector: scope.objectSelector };
  return planCluster(workloads, settings, NOW).plans;
}

const firstDecision = async (...args) => (await planOf(...args))[0].decisions[0];

describe('for any scope on the updater and any on the webhook', () => {
  it('a pod is disrupted only if it is in scope and the registration covers its replacement', async () => {
    const inputs = fc.record({
      pod: podFacts,
      templateLabels: fc.option(labelSets, { nil: undefined, freq: 2 }),
      ofUpdater: fc.oneof(fc.constant(aScope()), scopes),
      ofWebhook: fc.oneof(fc.constant(aScope()), scopes),
      failurePolicy: fc.constantFrom('Ignore', 'Fail'),
      strategy: fc.constantFrom('Evict', 'RolloutWhenBlocked', 'Rollout'),
    });
    const seen = new Set();
    const property = fc.asyncProperty(
      inputs,
      async ({ pod, templateLabels, ofUpdater, ofWebhook, failurePolicy, strategy }) => {
        const registration = aRegistration(ofWebhook, failurePolicy);
        const cluster = aCluster({ ...pod, templateLabels, mutatingwebhookconfigurations: [registration] });
        const plans = await planOf(cluster, { scope: ofUpdater, flags: [`--restart-strategy=${strategy}`] });
        const decisions = plans.flatMap((plan) => plan.decisions);
        for (const decision of decisions) seen.add(isAction(decision) ? decision.action : decision.reason);
        if (!decisions.some(isAction)) return;

        const isSentReplacement = ({ rules, namespaceSelector, objectSelector }) =>
          rules[0].resources.includes('pods') &&
          matchesSelector(namespaceSelector, cluster.namespaces[0].metadata.labels) &&
          matchesSelector(objectSelector, cluster.statefulsets[0].spec.template.metadata.labels);
        expect(registration.webhooks.filter(isSentReplacement)).toHaveLength(1);
        expect(checkPod(ofUpdater, pod).inScope).toBe(true);
      },
    );
    await fc.assert(property, { seed: 3, numRuns: 600 });
    expect([...seen]).toEqual(expect.arrayContaining(['evict', 'rollout', 'NotCoveredByWebhook']));
  });
});

describe('the check of the registration', () => {
  it('fails when there is none', async () => {
    expect(await firstDecision(aCluster({ mutatingwebhookconfigurations: [] }))).toMatchObject({
      reason: 'NotCoveredByWebhook',
    });
  });

  it('falls back to the canary when registrations, or the labels that they need, may not be read', async () => {
    const byLabel = [aRegistration(aScope({ namespaceSelector: { matchLabels: { team: 'shop' } } }))];
    const withoutRegistrations = aCluster({ mutatingwebhookconfigurations: 'forbidden' });
    const withoutLabels = aCluster({ mutatingwebhookconfigurations: byLabel, namespaces: 'forbidden' });
    expect(await firstDecision(withoutRegistrations)).toMatchObject({ action: 'evict' });
    expect(await firstDecision(withoutLabels)).toMatchObject({ action: 'evict' });
  });
});

describe('a second look at a workload', () => {
  it.each([0, 1])('picks the same of two equal pods, though pod %i was updated last', async (index) => {
    const cluster = aCluster();
    const { sources, snapshots } = snapshotsOf(cluster);
    sources.pods.put(cluster.pods[index]);
    const chosenIn = (workload) =>
      planCluster([workload], settingsWith(), NOW).plans[0].decisions.find(isAction).pod.name;

    const [first] = await snapshots.ofCluster();

    expect(chosenIn(await snapshots.again(first))).toBe(chosenIn(first));
  });
});

describe('of two VPAs for one workload', () => {
  it('the older controls, even in mode Initial', async () => {
    const younger = vpaFor({ name: 'a-younger', creationTimestamp: '2026-01-02T00:00:00Z' });
    const plans = await planOf(aCluster({ verticalpodautoscalers: [younger, vpaFor({ name: 'older' }, 'Initial')] }));
    expect(plans).toMatchObject([
      {
        assessment: { workload: { vpa: { name: 'older' }, overlapping: [{ name: 'a-younger' }] } },
        decisions: [{ reason: 'UpdatesOff' }, { reason: 'UpdatesOff' }],
      },
    ]);
  });
});

describe('a VPA that loses control just after an eviction', () => {
  const older = vpaFor({ name: 'older', uid: 'older', creationTimestamp: '2020-01-01T00:00:00Z' }, 'Initial');

  it.each([
    ['by being set to Off', [vpaFor({}, 'Off')]],
    ['to an older VPA', [vpaFor(), older]],
  ])('%s misses no replacement', async (_, verticalpodautoscalers) => {
    const state = stateAfter(planFor({ now: NOW - HOUR }));
    const plans = await planOf(aCluster({ verticalpodautoscalers, state }));
    const { assessment, ledgerAfter } = plans.find((plan) => plan.assessment.workload.vpa.name === 'web');
    expect(assessment.state).toMatchObject({ trial: undefined });
    expect(assessment.state.backoff).toBeUndefined();
    expect(ledgerAfter.constraints).toBe(plans[0].assessment.workload.constraints);
  });
});
