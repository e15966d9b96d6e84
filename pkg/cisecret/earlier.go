package cisecret

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	k8stypes "k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

// A token is the credential of one context of a kubeconfig.
type token struct {
	context, server, text string
	// boundTo is the Secret that it dies with, if it says so. A token Secret has no boundUID.
	boundTo  kube.Ref
	boundUID k8stypes.UID
}

// tokensIn has none for a kubeconfig that cannot be read.
func tokensIn(kubeconfig []byte) (tokens []token) {
	file, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(file.Contexts)) {
		user, cluster := file.AuthInfos[file.Contexts[name].AuthInfo], file.Clusters[file.Contexts[name].Cluster]
		if user == nil || cluster == nil {
			continue
		}
		t := token{context: name, server: cluster.Server, text: strings.TrimSpace(user.Token) + string(user.ClientKeyData)}
		claims := claimsOf(t.text)
		bound, stored := claims["kubernetes.io"], "kubernetes.io/serviceaccount/"
		t.boundUID = k8stypes.UID(bound.Get("secret.uid").Str)
		t.boundTo = kube.Ref{
			Namespace: bound.Get("namespace").Str + claims[stored+"namespace"].Str,
			Name:      bound.Get("secret.name").Str + claims[stored+"secret.name"].Str,
		}
		tokens = append(tokens, t)
	}
	return tokens
}

// claimsOf has none for anything but a JSON Web Token.
func claimsOf(token string) map[string]gjson.Result {
	_, payload, _ := strings.Cut(token, ".")
	payload, _, _ = strings.Cut(payload, ".")
	decoded, _ := base64.RawURLEncoding.DecodeString(payload)
	return gjson.ParseBytes(decoded).Map()
}

// stillValid has a sentence for each token of an earlier kubeconfig that works, but for those that this credential has
// too, and those that are bound to one of the anchors.
func (c *Credential) stillValid(ctx context.Context, earlier []byte, anchors []anchor) (sentences []string) {
	inUse, old := tokensIn(c.text), tokensIn(earlier)
	old = slices.DeleteFunc(old, func(t token) bool {
		return slices.ContainsFunc(inUse, func(other token) bool { return other.text == t.text }) ||
			slices.ContainsFunc(anchors, func(a anchor) bool { return a.UID == t.boundUID })
	})
	var contexts []string
	for _, t := range old {
		contexts = append(contexts, t.context)
	}
	clients, _ := kube.Kubeconfig{Text: earlier}.ConnectEach(c.policy, contexts) // Without one, a token is not tried.
	asking, cancel := context.WithTimeout(ctx, 10*time.Second)                   // This is only advice.
	defer cancel()
	for _, t := range old {
		state, remedy := "may still work", "delete its service account and make that again, or have its owner revoke it"
		if client := clients[t.context]; client != nil {
			_, err := client.Can(asking, account.OfAdministrator.In("default")[0])
			if apierrors.IsUnauthorized(err) {
				continue
			}
			if err == nil {
				state = "still works"
			}
			if !client.Expires().IsZero() {
				state += " until " + client.Expires().Format(time.DateOnly)
			}
		}
		if t.boundTo.Name != "" {
			remedy = fmt.Sprintf("run there: oc delete secret -n %s %s",
				words.ForShell(t.boundTo.Namespace), words.ForShell(t.boundTo.Name))
		}
		sentences = append(sentences,
			fmt.Sprintf("the earlier token for %s %s; if nothing else uses it, %s", t.server, state, remedy))
	}
	return sentences
}
