package rollout

import (
	"context"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/kube"
)

const cpoFlag = "--enable-cpo-overrides"

func (v *visit) readFlags(ctx context.Context) (flags setting, enabled bool, err error) {
	flags, err = readSetting(ctx, v.Hub, kube.Ref{Namespace: v.cluster, Name: "hypershift-operator-install-flags"}, "installFlagsToAdd")
	given := strings.Fields(ptr.Deref(flags.value, ""))
	return flags, slices.Contains(given, cpoFlag) || slices.Contains(given, cpoFlag+"=true"), err
}

func (v *visit) addFlag(ctx context.Context) error {
	return retryOnConflict(func() error {
		flags, enabled, err := v.readFlags(ctx)
		if err != nil || enabled {
			return err
		}
		return v.change(ctx, flags, new(strings.TrimPrefix(ptr.Deref(flags.value, "")+" "+cpoFlag, " ")), nil)
	})
}

var addedFlag = regexp.MustCompile(`(?:^|\s)` + cpoFlag + `(\s|$)`)

// removeFlag keeps whatever else has been put there since.
func (v *visit) removeFlag(ctx context.Context, r record) error {
	return retryOnConflict(func() error {
		flags, _, err := v.readFlags(ctx)
		if err != nil || flags.value == nil {
			return err
		}
		rest := new(addedFlag.ReplaceAllString(*flags.value, "$1"))
		if *rest == "" {
			rest = nil
		}
		if err = v.change(ctx, flags, rest, nil); err == nil && rest == nil && r.MadeFlags && len(flags.stored.Data) == 1 {
			_ = configMaps.Delete(ctx, v.Hub, flags.ref, flags.stored.UID) // An empty one does no harm, and takes fewer rights.
		}
		return err
	})
}

func overridesActive(operator *appsv1.Deployment) bool {
	return slices.ContainsFunc(operatorContainer(operator).Env, func(e corev1.EnvVar) bool { return e.Name == "ENABLE_CPO_OVERRIDES" && e.Value == "1" })
}

// noteInactiveOverrides goes by the running operator once that is the new one, and until then by the flags.
func (v *visit) noteInactiveOverrides(ctx context.Context) {
	_, active, err := v.readFlags(ctx)
	if v.result.State == Verified {
		active, err = overridesActive(v.operator), nil
	}
	if err != nil {
		v.warn("cannot tell whether CPO overrides are active: %v", err)
	} else if !active {
		v.warn("CPO overrides are inactive: the operator is installed without %s", cpoFlag)
	}
}
