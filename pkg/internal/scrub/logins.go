package scrub

import (
	"net/netip"
	"regexp"
	"strings"
)

var (
	digestMark = regexp.MustCompile(`@sha(?:256|384|512):`)
	// urlLogin's first form allows a bare slash in the password, and cannot match a host, a port and a path.
	urlLogin = regexp.MustCompile(`://(?:[^/\s:\[]*:(?:/|\d*[^\d/\s])\S*|[^/\s]+)@`)
	// possibleLogin is USER:PASSWORD@HOST, with or without a scheme. Its groups are those three, after what stands
	// before them. The password does not run on into another URL.
	possibleLogin = regexp.MustCompile(
		`(^|:?//|[\s"'=(<,;\[\x60])([\w.%+~@-]*):(/?[^\s"/](?:[^\s":]|:[^\s"/])*|/)@([\w.\[-]+)`)
	portAndPath = regexp.MustCompile(`^\d{1,5}/`)
	domainName  = regexp.MustCompile(`\.[A-Za-z]{2,}$`)
	// notAUser matches what comes before the colon in a mail address, a cluster's user, or a repository over SSH.
	notAUser = regexp.MustCompile(`(?i)^(?:mailto|e?mail|from|to|cc|author|oidc|sso|git@.*)$`)
)

// hideLogins drops the login of each URL, and masks the password of an address that has no scheme.
func hideLogins(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	// The @ before an image's digest ends no login, so each piece between two is looked at by itself.
	var out strings.Builder
	start := 0
	for _, mark := range digestMark.FindAllStringIndex(text, -1) {
		out.WriteString(hideLoginsInPiece(text[start:mark[0]]) + text[mark[0]:mark[1]])
		start = mark[1]
	}
	return out.String() + hideLoginsInPiece(text[start:])
}

func hideLoginsInPiece(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return possibleLogin.ReplaceAllStringFunc(urlLogin.ReplaceAllString(text, "://"), func(match string) string {
		parts := possibleLogin.FindStringSubmatch(match)
		before, user, password, host := parts[1], parts[2], parts[3], parts[4]
		switch {
		case portAndPath.MatchString(password) && isServer(user, host):
			return match
		case before == "://":
			return before + host
		case notAUser.MatchString(user):
			return match
		}
		return before + user + ":" + mask + "@" + host
	})
}

// isServer decides whether NAME:123/x@AFTER is a server with a port and a path, or a login. In doubt it is a login.
func isServer(name, after string) bool {
	if name == "localhost" || isIP(name) {
		return true
	}
	return strings.Contains(name, ".") && !domainName.MatchString(after) && !isIP(after)
}

func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}
