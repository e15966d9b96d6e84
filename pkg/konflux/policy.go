package konflux

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
)

// Policies are EnterpriseContractPolicies.
var Policies = kube.Resource[Policy]{Group: group, Version: version, Resource: "enterprisecontractpolicies"}

// PublicKeyFile is the key under which a Secret holds the public key that signs builds.
const PublicKeyFile = "cosign.pub"

// Policy is the EnterpriseContractPolicy that an admission names.
type Policy struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              PolicySpec `json:"spec"`
}

// PolicySpec is what release-service passes to a pipeline in the param enterpriseContractPolicy.
type PolicySpec struct {
	// PublicKey is PEM, or a reference in cosign's form. It is empty if builds are signed without a key.
	PublicKey string `json:"publicKey"`
}

// KeySecret returns the namespace/name of the Secret that holds the key, if the policy names one.
func (s PolicySpec) KeySecret() (ref string, named bool) {
	return strings.CutPrefix(strings.TrimSpace(s.PublicKey), "k8s://")
}

// PolicyRef returns the namespace/name of the admission's policy, or "" if it names none.
func (a Admission) PolicyRef() string {
	if a.Spec.Policy == "" {
		return ""
	}
	return a.Namespace + "/" + a.Spec.Policy
}
