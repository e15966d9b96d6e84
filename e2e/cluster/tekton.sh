# Runs Tekton's controller, webhook and resolvers as plain processes, each under its own service account.

for name in entrypoint nop workingdirinit; do image $name "$E2E_CACHE/bin/$name" /ko-app/$name; done

# Tekton's own configuration, without its Deployments and Services.
manifests=()
for path in "$TEKTON_SOURCE"/config/{100-namespace,resolvers/100-*,300-crds,20*.yaml,500-*,clusterrole-*,config-*,resolvers/20*,resolvers/*config*}; do
  manifests+=(-f "$path")
done
# configure NAMESPACE CONFIGMAP PAIRS sets keys.
configure() { kubectl -n "$1" patch configmap "$2" -p "{\"data\": {$3}}"; }
{
  kubectl create --validate=false "${manifests[@]}"
  kubectl -n tekton-pipelines create --validate=false -f - <<END
apiVersion: v1
kind: Service
metadata: {name: tekton-pipelines-webhook}
spec: {ports: [{name: https, port: 443, targetPort: 8443}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: webhook, labels: {kubernetes.io/service-name: tekton-pipelines-webhook}}
addressType: IPv4
ports: [{name: https, port: 8443}]
endpoints: [{addresses: [$node], conditions: {ready: true}}]
END
  configure tekton-pipelines feature-flags '"running-in-environment-with-injected-sidecars": "false"'
  # The processes share one network, and would compete for the metrics port.
  configure tekton-pipelines config-observability '"metrics-protocol": "none"'
  configure tekton-pipelines-resolvers config-observability '"metrics-protocol": "none"'
  # These name outside hosts.
  configure tekton-pipelines-resolvers resolvers-feature-flags '"enable-hub-resolver": "false", "enable-http-resolver": "false"'
  configure tekton-pipelines-resolvers git-resolver-config '"default-url": "http://127.0.0.1/unused"'
} >"$logs/apply.log" 2>&1

# tekton NAME NAMESPACE PROBE-PORT [ARGS] starts one of its programs.
tekton() {
  kubeconfig "$1" "$(kubectl -n "$2" create token "tekton-pipelines-$1" --duration 2h)"
  start "tekton-$1" env "KUBECONFIG=$state/$1.kubeconfig" "SYSTEM_NAMESPACE=$2" "PROBES_PORT=$3" METRICS_DOMAIN=tekton.dev/pipeline \
    "CONFIG_LEADERELECTION_NAME=config-leader-election-$1" ARTIFACT_HUB_API=http://127.0.0.1/unused "$E2E_CACHE/bin/$1" "${@:4}"
}
tekton webhook tekton-pipelines 8081 -disable-ha
tekton controller tekton-pipelines 8082 -disable-ha -kube-api-qps 100 -kube-api-burst 200 \
  -entrypoint-image $registry/entrypoint:latest -nop-image $registry/nop:latest -workingdirinit-image $registry/workingdirinit:latest \
  -shell-image $registry/unused -shell-image-win $registry/unused -sidecarlogresults-image $registry/unused
tekton resolvers tekton-pipelines-resolvers 8083

# Until the webhook has filled in its rules, the API server accepts anything.
webhook_says() {
  local answer
  answer=$(kubectl create --validate=false --dry-run=server -o yaml -f - 2>&1 \
    <<<"{\"apiVersion\": \"tekton.dev/v1\", \"kind\": \"Task\", \"metadata\": {\"name\": \"probe\"}, \"spec\": $2}") || true
  grep "$1" <<<"$answer"
}
await webhook_says 'validation.webhook.pipeline.tekton.dev" denied' '{"steps": [{"name": "no-image"}]}'
await webhook_says 'type: string' '{"params": [{"name": "p"}], "steps": [{"image": "unused"}]}'
await grep 'Started workers' "$logs/tekton-controller.log"
