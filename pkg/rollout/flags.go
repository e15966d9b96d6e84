package rollout

import (
	"context"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

const (
	flagsName = "hypershift-operator-install-flags"
	cpoFlag   = "--enable-cpo-overrides"
)

// hasFlag reports whether args turn a boolean flag on.
func hasFlag(args []string, flag string) bool {
	return slices.Contains(args, flag) || slices.Contains(args, flag+"=true")
}

// readFlags returns the extra flags with which the agent installs the operator.
func (c *Cluster) readFlags(ctx context.Context) (setting, error) {
	return readSetting(ctx, c.config.Hub, kube.Ref{Namespace: c.name, Name: flagsName}, "installFlagsToAdd")
}

func hasCPOFlag(flags setting) bool {
	return hasFlag(strings.Fields(ptr.Deref(flags.value, "")), cpoFlag)
}

func (c *Cluster) addCPOFlag(ctx context.Context) error {
	return kube.RetryOnConflict(func() error {
		flags, err := c.readFlags(ctx)
		if err != nil || hasCPOFlag(flags) {
			return err
		}
		value := cpoFlag
		if others := ptr.Deref(flags.value, ""); others != "" {
			value = others + " " + cpoFlag
		}
		return c.change(ctx, flags, &value, nil)
	})
}

// addedFlag matches what addCPOFlag wrote. Its group is the space before the next flag.
var addedFlag = regexp.MustCompile(`(?:^|\s)` + cpoFlag + `(\s|$)`)

// removeCPOFlag keeps all other flags and keys. It deletes the ConfigMap if the rollout made it and nothing is left.
func (c *Cluster) removeCPOFlag(ctx context.Context, r record) error {
	return kube.RetryOnConflict(func() error {
		flags, err := c.readFlags(ctx)
		if err != nil || flags.value == nil {
			return err
		}
		others := addedFlag.ReplaceAllString(*flags.value, "$1")
		if others != "" {
			return c.change(ctx, flags, &others, nil)
		}
		if err := c.change(ctx, flags, nil, nil); err != nil {
			return err
		}
		if r.MadeFlags && len(flags.stored.Data) == 1 {
			// The account may lack the right to delete, and an empty ConfigMap does no harm.
			_ = resources.ConfigMaps.Delete(ctx, c.config.Hub, flags.ref, flags.stored.UID)
		}
		return nil
	})
}

func hasCPOOverrides(operator *appsv1.Deployment) bool {
	return slices.ContainsFunc(operatorContainer(operator).Env, func(variable corev1.EnvVar) bool {
		return variable.Name == "ENABLE_CPO_OVERRIDES" && variable.Value == "1"
	})
}

func (c *Cluster) warnOfInactiveCPOOverrides(ctx context.Context) {
	active, err := c.cpoOverridesActive(ctx)
	if err != nil {
		c.warn("cannot tell whether CPO overrides are active: %v", err)
	} else if !active {
		c.warn("CPO overrides are inactive: the operator is installed without %s", cpoFlag)
	}
}

// cpoOverridesActive looks at the running operator if that is the new one, and otherwise at the install flags.
func (c *Cluster) cpoOverridesActive(ctx context.Context) (bool, error) {
	if c.result.State == Verified {
		return c.verification.installed.cpoOverrides, nil
	}
	flags, err := c.readFlags(ctx)
	return hasCPOFlag(flags), err
}
