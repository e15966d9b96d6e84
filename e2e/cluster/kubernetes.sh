# Boots one node with its control plane, and a registry.

# certificate NAME SUBJECT [OPTIONS] writes NAME.crt and NAME.key.
certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
    -keyout "$state/$1.key" -out "$state/$1.crt" -subj "$2" "${@:3}" 2>>"$logs/openssl.log"
}
signed=(-CA $state/ca.crt -CAkey $state/ca.key -addext basicConstraints=CA:FALSE)
certificate ca /CN=e2e-ca
certificate server /CN=server "${signed[@]}" -addext "subjectAltName=IP:$api,IP:$node,DNS:node"
certificate client /O=system:masters/CN=apiserver "${signed[@]}"
openssl ecparam -name prime256v1 -genkey -noout -out $state/accounts.key

admin_token=$(openssl rand -hex 16) node_token=$(openssl rand -hex 16)
printf '%s\n' "$admin_token,admin,1,system:masters" "$node_token,system:node:node,2,system:nodes" >$state/tokens.csv
kubeconfig admin "$admin_token"
kubeconfig kubelet "$node_token"

start etcd etcd --data-dir $state/etcd --heartbeat-interval 20 --election-timeout 200
start apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 \
  --bind-address $api --advertise-address $api --secure-port 443 --service-cluster-ip-range 10.96.0.0/24 \
  --tls-cert-file $state/server.crt --tls-private-key-file $state/server.key \
  --client-ca-file $state/ca.crt --token-auth-file $state/tokens.csv --authorization-mode Node,RBAC \
  --service-account-issuer https://kubernetes.default.svc \
  --service-account-key-file $state/accounts.key --service-account-signing-key-file $state/accounts.key \
  --kubelet-client-certificate $state/client.crt --kubelet-client-key $state/client.key \
  --kubelet-preferred-address-types InternalIP --enable-aggregator-routing
start registry crane registry serve --address :5000

mkdir $state/cni
cat >$state/cni/pods.conflist <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isGateway": true, "ipMasq": false,
  "ipam": {"type": "host-local", "ranges": [[{"subnet": "10.88.0.0/24", "gateway": "$node"}]], "routes": [{"dst": "10.96.0.0/24"}]}
}]}
END
cat >$state/containerd.toml <<END
version = 2
# The first would write to /opt, and the others probe the host's disks.
disabled_plugins = [
  "io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs", "io.containerd.snapshotter.v1.btrfs",
  "io.containerd.snapshotter.v1.devmapper", "io.containerd.snapshotter.v1.zfs",
]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$registry/pause:latest"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {bin_dir = "$E2E_CACHE/debian/usr/lib/cni", conf_dir = "$state/cni"}
END
start containerd containerd --config $state/containerd.toml

cat >$state/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: $node
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
tlsCertFile: $state/server.crt
tlsPrivateKeyFile: $state/server.key
authentication: {x509: {clientCAFile: $state/ca.crt}}
registryPullQPS: 0
serializeImagePulls: false
# The rest keeps the kubelet from managing the machine.
protectKernelDefaults: true
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
evictionHard: {memory.available: 0%, nodefs.available: 0%, nodefs.inodesFree: 0%, imagefs.available: 0%, imagefs.inodesFree: 0%}
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
hairpinMode: none
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volumeplugins
END

await crane catalog $registry
image pause "$(find "$E2E_CACHE/debian" -name busybox -type f -path '*bin/*')" /sleep infinity
await kubectl get --raw /readyz

controllers=$(printf '%s-controller,' serviceaccount serviceaccount-token root-ca-certificate-publisher garbage-collector \
  clusterrole-aggregation node-lifecycle deployment replicaset job)
start controller-manager kube-controller-manager --kubeconfig $KUBECONFIG --leader-elect=false --secure-port 0 \
  --root-ca-file $state/ca.crt --service-account-private-key-file $state/accounts.key --flex-volume-plugin-dir /var/lib/flex \
  --kube-api-qps 200 --kube-api-burst 400 --controllers "${controllers%,}"
start scheduler kube-scheduler --kubeconfig $KUBECONFIG --leader-elect=false --secure-port 0
start kubelet kubelet --config $state/kubelet.yaml --kubeconfig $state/kubelet.kubeconfig --node-ip $node

node_is_ready() {
  [ "$(kubectl get node node -o jsonpath='{.spec.taints}{.status.conditions[?(@.type=="Ready")].status}')" = True ]
}
