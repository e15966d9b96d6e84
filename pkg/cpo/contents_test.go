package cpo_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"golang.org/x/text/encoding/unicode"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// builds is a repository, and an image of each of its commits.
type builds struct {
	*sandbox.Sandbox
	url     string
	commits []string
	// first has #11, and fixed #12 too. reverted follows fixed, and restored follows that. hotfix branches off first.
	first, fixed, hotfix, reverted, restored string
}

func newBuilds(t *testing.T) builds {
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(),
		sandbox.Commit{Message: "an old fix (#11)"},
		sandbox.Commit{Message: "the fix (#12)"},
		sandbox.Commit{Message: "[release-4.20] the fix (#12) (#13)", Parents: []int{0}},
		sandbox.Commit{Message: `Revert "the fix (#12)" (#14)`, Parents: []int{1}},
		sandbox.Commit{Message: `Revert "Revert "the fix (#12)" (#14)" (#15)`}))
	b := builds{Sandbox: tasktest.Sandbox(t), commits: repository.Commits}
	b.url = b.Git.Serve("team/operator", repository.Dir, sandbox.GitOptions{})
	for i, image := range []*string{&b.first, &b.fixed, &b.hotfix, &b.reverted, &b.restored} {
		*image = b.push("vcs-ref", b.commits[i])
	}
	return b
}

func labelled(label, commit string) sandbox.Image {
	image := sandbox.CPOImage("4.20")
	image.Labels[label] = commit
	return image
}

func (b builds) push(label, commit string) string {
	return b.Registry.Push("team/cpo", labelled(label, commit))
}

// checker has a base of these entries.
func (b builds) checker(base ...string) cpo.Checker {
	checker := online()
	checker.Base = []byte(images.Replace(aws(base...)))
	checker.Repository = b.url
	checker.Git.Network = tasktest.Quick
	for _, rule := range []string{"changed-but-untested", "wrong-minor"} {
		checker.Policy.Rules = append(checker.Policy.Rules, cpo.RuleSetting{Rule: rule, Severity: cpo.Off})
	}
	return checker
}

func messages(report *cpo.Report) (text string) {
	for _, finding := range report.Findings {
		text += finding.Message + "\n"
	}
	return text
}

func TestClaims(t *testing.T) {
	t.Parallel()
	b := newBuilds(t)
	const missing, unverified = "5 error fix-missing 4.20.1", "5 error unverified 4.20.1"
	const badLine = "1 error fix-missing"
	for _, c := range []struct{ image, wants, want, phrase string }{
		{b.fixed, "#11, #12", "", ""},
		{b.restored, "#12", "", ""},
		{b.hotfix, "#13", "", ""},
		{b.push("vcs-ref", b.commits[1][:8]), "#12", "", ""},
		{b.push("org.opencontainers.image.revision", b.commits[1]), "#12", "", ""},
		{b.push("io.openshift.build.commit.id", b.commits[1]), "#12", "", ""},
		{b.first, "#11 #12 #12", missing, "lacks #12: it was merged as " + b.commits[1][:10]},
		{b.hotfix, "#12", missing, "this branch's own backport"},
		{b.reverted, "#12", missing, "#14 reverted it"},
		{b.fixed, "#99", missing, "no merge on any branch has that number"},
		{b.fixed, b.url + "-docs/pull/12", missing, "another repository"},
		{b.fixed, "", badLine, "line 1 of the description names no pull request"},
		{b.fixed, "the fix", badLine, "names no pull request"},
		{b.fixed, "#12 OCPBUGS-11", badLine, `"OCPBUGS-11", which is not a pull request`},
		{b.fixed, "#12\nbranch: 4.2 wants: #12", badLine, "line 2 of the description is about 4.2, and no version"},
		{b.push("other", "label"), "#12", unverified, "it names no commit"},
		{b.push("vcs-ref", "main"), "#12", unverified, "it names no commit"},
		{b.push("vcs-ref", strings.Repeat("1", 40)), "#12", unverified, "has no such commit"},
	} {
		checker := b.checker()
		checker.Wants = []byte("branch: 4.20 wants: " + c.wants)
		report := check(t, checker, aws("4.20.1="+c.image))
		tasktest.Equal(t, brief(report), c.want)
		tasktest.Contains(t, messages(report), c.phrase)
	}
}

func TestHowAClaimIsWritten(t *testing.T) {
	t.Parallel()
	b := newBuilds(t)
	const claim = "branch: 4.20 wants: "
	messageFor := func(description string) string {
		checker := b.checker()
		checker.Wants = []byte(description)
		report := check(t, checker, aws("4.20.1="+b.first))
		tasktest.Equal(t, brief(report), "5 error fix-missing 4.20.1")
		return messages(report)
	}
	link := b.url + "/pull/12"
	for _, description := range []string{
		claim + link, claim + "11,12", claim + link + "/files", claim + link + "#issuecomment-11", claim + "<" + link + ">",
		claim + "[fix 11](" + link + ").", claim + "#11 and PR-12 (as in #11)", claim + "#11\n" + claim + "#12",
		claim + "#11 (#12)", claim + "#11, #12!", claim + "#11 (" + link + "/files).", claim + "#11 " + link + ": the fix",
		"\ufeff \tBRANCH:4.20\u00a0Wants:#12 \r\n", "Why\r\n```\r\n" + claim + "#99\r\n```\r\n" + claim + "#12\r\n",
		tasktest.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(claim + "#12\r\n")),
	} {
		tasktest.Contains(t, messageFor(description), "lacks #12")
	}
	for _, description := range []string{"", "- " + claim + "#11", "```text\n" + claim + "#11\n```"} {
		tasktest.Contains(t, messageFor(description), "the description does not say")
	}
}

func TestWhichImagesAClaimCovers(t *testing.T) {
	t.Parallel()
	b := newBuilds(t)
	old := "4.20.1=" + b.first
	checker := b.checker(old)
	checker.Wants = []byte{}
	tasktest.Equal(t, brief(check(t, checker, aws(old))), "")

	checker.Wants = []byte("branch: 4.20 wants: #12")
	for _, c := range []struct{ file, want string }{
		{aws(old), "1 error fix-missing"},
		{aws(old, "4.20.2="+b.fixed), ""},
		{aws(old, "4.20.2="+b.first), "6 error fix-missing 4.20.2"},
		{aws(old, "4.20.2="+b.fixed, "4.21.0="+b.first), "7 warning unclaimed 4.21.0"},
		{aws(old, "4.20.2="+b.fixed) + platform("azure", "latest: $R:4.20.1", old), "10 error fix-missing 4.20.1"},
	} {
		tasktest.Equal(t, brief(check(t, checker, c.file)), c.want)
	}

	checker.Base = nil
	report := check(t, checker, aws(old))
	tasktest.Equal(t, brief(report), "5 error fix-missing 4.20.1")
	tasktest.Contains(t, report.Notes[0], "against every image")
}

func TestAgainstTheImageThatIsReplaced(t *testing.T) {
	t.Parallel()
	b := newBuilds(t)
	const older, lost = "5 error older-image 4.20.1; ", "5 warning fixes-lost 4.20.1"
	for _, c := range []struct{ from, to, want, phrase string }{
		{b.first, b.fixed, "", ""},
		{b.fixed, b.restored, "", ""},
		{b.fixed, b.push("vcs-ref", b.commits[1][:8]), "", ""},
		{b.fixed, b.first, older + lost, "older than " + b.commits[1][:10]},
		{b.restored, b.first, older + lost, "2 pull requests that the image which it replaces had (#15, #12)"},
		{b.fixed, b.hotfix, lost, "(#12)"},
		{b.fixed, b.reverted, lost, "(#12)"},
		{b.push("other", "label"), b.fixed, "5 warning unverified 4.20.1", "could not be compared"},
		{b.fixed, b.push("other", "label"), "5 error unverified 4.20.1", "it names no commit"},
		{b.push("other", "label"), b.push("other", "label"), "5 warning unverified 4.20.1", "it names no commit"},
	} {
		report := check(t, b.checker("4.20.1="+c.from), aws("4.20.1="+c.to))
		tasktest.Equal(t, brief(report), c.want)
		tasktest.Contains(t, messages(report), c.phrase)
	}

	checker := b.checker("4.20.1=" + b.fixed)
	rollback := cpo.RuleSetting{Rule: "older-image", Severity: cpo.Off, Image: b.first}
	checker.Policy.Rules = append(checker.Policy.Rules, rollback)
	tasktest.Equal(t, brief(check(t, checker, aws("4.20.1="+b.first))), lost)
}

func TestEveryArchitectureMustHoldTheFix(t *testing.T) {
	t.Parallel()
	b := newBuilds(t)
	var index v1.ImageIndex = empty.Index
	for platform, commit := range map[string]string{"linux/amd64": b.commits[1], "linux/arm64": b.commits[0]} {
		index = mutate.AppendManifests(index, mutate.IndexAddendum{
			Add:        labelled("vcs-ref", commit).Build(platform),
			Descriptor: v1.Descriptor{Platform: tasktest.Must(v1.ParsePlatform(platform))},
		})
	}
	checker := b.checker()
	checker.Wants = []byte("branch: 4.20 wants: #12")
	report := check(t, checker, aws("4.20.1="+b.Registry.PushBuilt("team/cpo", index)))
	tasktest.ErrorContains(t, report.Err("file"), "error unverified", "for linux/arm64", b.commits[0])
}

func TestAClaimThatCannotBeCheckedFails(t *testing.T) {
	t.Parallel()
	b := newBuilds(t)
	// The base has each image, which would make it a warning if there were no claim.
	failure := func(image string, change func(*cpo.Checker)) error {
		checker := b.checker("4.20.1=" + image)
		checker.Wants = []byte("branch: 4.20 wants: #12")
		change(&checker)
		return check(t, checker, aws("4.20.1="+image, "4.20.2="+image)).Err("file")
	}
	tasktest.ErrorContains(t, failure(b.fixed, func(c *cpo.Checker) { c.Registry = nil }), "unverified", "offline")
	tasktest.ErrorContains(t, failure(b.fixed, func(c *cpo.Checker) { c.Repository += "-gone" }), "fetching the history")
	tasktest.ErrorContains(t, failure(b.Registry.Host+"/team/cpo:gone", func(*cpo.Checker) {}), "error unverified")

	checker := b.checker()
	checker.Wants = []byte("branch: 4.20 wants: #12")
	checker.Policy.Rules = []cpo.RuleSetting{{Rule: "unreadable", Severity: cpo.Off}}
	tasktest.ErrorContains(t, check(t, checker, "platforms: [").Err("file"), "no claim could be checked")

	checker.Wants = slices.Repeat([]byte("\n"), 4<<20+1)
	_, err := checker.Check(t.Context(), nil)
	tasktest.ErrorContains(t, err, "larger than the limit")
}

func TestAnOutageLetsNoRollbackBy(t *testing.T) {
	t.Parallel()
	b := newBuilds(t)
	_, replaced, _ := strings.Cut(b.fixed, "@")
	for _, c := range []struct {
		down  string
		wants []byte
	}{{replaced, nil}, {"git-upload-pack", nil}, {"git-upload-pack", []byte("branch: 4.20 wants: #11")}} {
		b.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.HasSuffix(r.URL.Path, c.down) {
				sandbox.ServerError.Inflict(w, r, next)
				return
			}
			next.ServeHTTP(w, r)
		})
		checker := b.checker("4.20.1=" + b.fixed)
		checker.Wants = c.wants
		err := check(t, checker, aws("4.20.1="+b.first)).Err("file")
		tasktest.ErrorContains(t, err, "error unverified")
		tasktest.Equal(t, errors.Is(err, network.ErrUnavailable), true)
	}
}

func TestOneFetchForAllImages(t *testing.T) {
	t.Parallel()
	b := newBuilds(t)
	var requests atomic.Int64
	b.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasPrefix(r.URL.Path, "/team/operator/") {
			requests.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	var before, after []string
	for patch, image := range []string{b.fixed, b.hotfix, b.restored} {
		before = append(before, fmt.Sprintf("4.20.%d=%s", patch, b.first))
		after = append(after, fmt.Sprintf("4.20.%d=%s", patch, image))
	}
	checker := b.checker(before...)
	checker.Wants = []byte("branch: 4.20 wants: #11")
	tasktest.Equal(t, brief(check(t, checker, aws(after...))), "")
	tasktest.Equal(t, requests.Load(), 3) // the advertisement, the refs and one pack
}
