package rollout

import (
	"context"
	"encoding/base64"

	"github.com/tidwall/gjson"
	"sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

// defaultImage returns what the agent installs when there is no override, or "" if its list of images has no operator.
// known is false if that list cannot be read.
func (c *Cluster) defaultImage(ctx context.Context) (image string, known bool) {
	text, err := c.readImageList(ctx)
	if err != nil {
		return "", false
	}
	list, err := yaml.YAMLToJSON(text)
	if err != nil {
		return "", false
	}
	tags := gjson.GetBytes(list, "spec.tags")
	return tags.Get(`#(name=="` + overrideKey + `").from.name`).Str, tags.Exists()
}

// readImageList prefers the agent's own copy, which is in base64, to MCE's on the hub.
func (c *Cluster) readImageList(ctx context.Context) ([]byte, error) {
	if c.hosting == nil {
		list, err := resources.ConfigMaps.Get(ctx, c.config.Hub, kube.Ref{Namespace: mcePackage, Name: imageListName})
		if err != nil {
			return nil, err
		}
		return []byte(list.Data["imagestream"]), nil
	}
	list, err := resources.ConfigMaps.Get(ctx, c.hosting, kube.Ref{Namespace: c.agentNamespace, Name: imageListName})
	if err != nil {
		return nil, err
	}
	return base64.StdEncoding.DecodeString(list.Data["imagestream"])
}
