package scrub

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	long := strings.Repeat("a1", 15)
	for text, want := range map[string]string{
		"cloning https://bot:hunter2@git.example.com/a failed": "cloning https://git.example.com/a failed",
		"https://bot:hunter/2@git.example.com/a":               "https://git.example.com/a",
		`Get "https://h/a.git?private_token=hunter2&x=1": EOF`: `Get "https://h/a.git?private_token=***&x=1": EOF`,
		"https://h/blob?X-Amz-Signature=hunter2&sig=hunter2":   "https://h/blob?X-Amz-Signature=***&sig=***",
		"DB_PASSWORD='hunter 2' make":                          "DB_PASSWORD=*** make",
		"login --password hunter2 failed":                      "login --password *** failed",
		"wrong password: hunter2":                              "wrong password: ***",
		`{"access_token": "hunter2", "a": 1}`:                  `{"access_token": ***, "a": 1}`,
		"Authorization: Basic aHVudGVyMg==":                    "Authorization: Basic ***",
		`failed: {\"password\":\"hunter 2\"}`:                  `failed: {\"password\":***}`,
		`"password=\"hunter2\""`:                               `"password=***"`,
		`{'client_secret': 'hunter2', 'apiKey': 'hunter2'}`:    `{'client_secret': ***, 'apiKey': ***}`,
		`{"quay.io":{"auth":"aHVudGVyMg=="}}`:                  `{"quay.io":{"auth":***}}`,
		"password:hunter2 password = hunter2":                  "password:*** password = ***",
		"DB_PASS=hunter2 MYSQL_PWD=hunter2":                    "DB_PASS=*** MYSQL_PWD=***",
		"--client-secret=hunter2":                              "--client-secret=***",
		"PRIVATE-TOKEN: hunter2":                               "PRIVATE-TOKEN: ***",
		"curl -u bot:hunter2 https://h":                        "curl -u bot:*** https://h",
		"skopeo copy --src-creds=bot:hunter2 a b":              "skopeo copy --src-creds=bot:*** a b",
		"podman login -u bot -p hunter2 h":                     "podman login -u bot -p *** h",

		"a -----BEGIN EC PRIVATE KEY-----\nhunter2\n-----END EC PRIVATE KEY----- b": "a *** b",
		"a -----BEGIN PRIVATE KEY-----\nhunter2":                                    "a ***",

		"bot:hunter2@h":                              "bot:***@h",
		"dial bot:hunter/2@h:5432/db failed":         "dial bot:***@h:5432/db failed",
		`HTTPS_PROXY="me@a.example:hun@ter2@h:3128"`: `HTTPS_PROXY="me@a.example:***@h:3128"`,
		"(:hunter2@h) bot:123/x@h":                   "(:***@h) bot:***@h",
		"https://bot:123/x@h":                        "https://h",
		"https://a.bot:123/x@git.example.com/a":      "https://git.example.com/a",
		"http://localhost:80/a,https://bot:1/x@h":    "http://localhost:80/a,https://h",
		"docker://bot:hunter2@h/a:latest@sha256:ab":  "docker://h/a:latest@sha256:ab",
		"a:v1@sha256:ab,bot:hunter2@h":               "a:v1@sha256:ab,bot:***@h",

		"sent Bearer " + long:                            "sent Bearer ***",
		"ghp_" + long + " and sha256~" + long:            "*** and ***",
		"eyJ" + long + "." + long + ".x":                 "***",
		"https://hooks.slack.com/services/T0/B0/hunter2": "https://hooks.slack.com/***",
	} {
		if got := Text(text); got != want || Text(got) != want {
			t.Errorf("%s gave %s, want %s", text, got, want)
		}
	}
}

func TestTextKeepsWhatIsNoSecret(t *testing.T) {
	for _, text := range []string{
		"replace the key kubeconfig of the secret ci: it has expired",
		"invalid bearer token",
		"docker://busybox:latest@sha256:ab busybox:latest@sha256:ab docker://busybox@sha256:ab",
		"docker://registry:5000/a:v1@sha256:ab oci:quay.io/a@sha256:ab",
		"https://git.example.com:8443/a.git@main https://127.0.0.1:6443/users/me@example.com",
		`git@github.com:org/a.git@main mailto:me@example.com User "oidc:me@example.com" cannot get`,
		`{"url":"http://svc:8080/a","by":"me@example.com"} https://h/@scope/a by: me@example.com`,
		"reading the token: EOF",
		"PWD=/src bypass=1 podman run -u 1000:1000 -p 80:80",
		"podman login h && mkdir -p out",
		"https://registry.example.com:5000/a@sha256:abc?format=short",
		"nightshift rotate-kubeconfig --secret ci --ci-cluster-credentials-secret=ci FILE",
	} {
		if got := Text(text); got != text {
			t.Errorf("%s became %s", text, got)
		}
	}
}

func TestErrorKeepsItsCause(t *testing.T) {
	if err := Error(fmt.Errorf("token=hunter2: %w", io.EOF)); !errors.Is(err, io.EOF) || err.Error() != "token=*** EOF" {
		t.Error(err)
	}
}

func TestMessages(t *testing.T) {
	type condition struct{ Type, Message string }
	object := struct {
		Conditions []condition
		Last       *condition
	}{Conditions: []condition{{"token=a", "token=b"}}}
	Messages(&object)
	if got := object.Conditions[0]; got != (condition{"token=a", "token=***"}) {
		t.Error(got)
	}
}
