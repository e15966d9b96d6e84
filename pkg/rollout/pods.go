package rollout

import (
	"cmp"
	"fmt"
	"iter"
	"regexp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

// containersOf yields the containers that run image, in the pods that are not being deleted.
func containersOf(all []corev1.Pod, image string) iter.Seq2[*corev1.Pod, corev1.ContainerStatus] {
	return func(yield func(*corev1.Pod, corev1.ContainerStatus) bool) {
		for _, pod := range all {
			for _, status := range pod.Status.ContainerStatuses {
				isOurs := pod.DeletionTimestamp == nil && sameImage(containerOf(pod.Spec, status.Name).Image, image)
				if isOurs && !yield(&pod, status) {
					return
				}
			}
		}
	}
}

// The kubelet passes on a registry's refusal only as text.
var refusal = regexp.MustCompile(`(?i)manifest unknown|not found|unauthorized|denied|authentication required|` +
	`x509|signature|no image found|no matching manifest`)

// lookAtPulls finds a pod that cannot pull image. That says nothing of what is in the image.
func lookAtPulls(all []corev1.Pod, image string) finding {
	for pod, status := range containersOf(all, image) {
		waiting := ptr.Deref(status.State.Waiting, corev1.ContainerStateWaiting{})
		cause := fmt.Sprintf("pod %s cannot pull %s with the addon's pull secret: %s",
			kube.RefOf(pod), image, cmp.Or(waiting.Message, waiting.Reason))
		refused := refusal.MatchString(waiting.Message) && !words.DescribesOutage(waiting.Message)
		switch {
		case waiting.Reason == "InvalidImageName" || (waiting.Reason == "ImagePullBackOff" && refused):
			return finding{pullRefused, cause}
		case waiting.Reason == "ImagePullBackOff" || waiting.Reason == "ErrImagePull":
			return finding{pullFailing, "the registry, as " + cause}
		}
	}
	return finding{evidence: operatorWell}
}

// crashingPod returns the name of a pod in which image starts and ends over and over, or "".
func crashingPod(all []corev1.Pod, image string) string {
	for pod, status := range containersOf(all, image) {
		backsOff := status.State.Waiting != nil && status.State.Waiting.Reason == "CrashLoopBackOff"
		if backsOff || (!status.Ready && status.RestartCount >= failuresToBlame) {
			return kube.RefOf(pod).String()
		}
	}
	return ""
}

// hasStarted reports whether a container of image has ever run in one of the pods.
func hasStarted(all []corev1.Pod, image string) bool {
	for _, status := range containersOf(all, image) {
		if status.State.Running != nil || status.LastTerminationState.Terminated != nil {
			return true
		}
	}
	return crashingPod(all, image) != ""
}

// ranAndFailed is false for a pod that was evicted, preempted, or lost with its node.
func ranAndFailed(pod *corev1.Pod) bool {
	disrupted := slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.DisruptionTarget && c.Status == corev1.ConditionTrue
	})
	// The kubelet gives a reason only to a pod that it has ended itself.
	if disrupted || pod.Status.Reason != "" || pod.DeletionTimestamp != nil {
		return false
	}
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(status corev1.ContainerStatus) bool {
		ended := status.State.Terminated
		return ended != nil && ended.ExitCode != 0 && ended.Reason != "ContainerStatusUnknown"
	})
}
