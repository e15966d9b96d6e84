package manifest_test

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/manifest"
)

func Example() {
	text, _ := manifest.Render(corev1.ServiceAccount{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ServiceAccount"},
		ObjectMeta: metav1.ObjectMeta{Name: "no", Namespace: "2027"},
	})
	fmt.Print(string(text))
	// Output:
	// apiVersion: v1
	// kind: ServiceAccount
	// metadata:
	//   name: "no"
	//   namespace: "2027"
}
