package reason

// The reasons for which a rollout or an undo stops at one cluster. The subject is that cluster, if it is known.
const (
	// WrongCluster says that a name, a context or a hub is not the cluster that it should be.
	WrongCluster Code = "wrong-cluster"
	// AgentIgnores says that the addon's agent is down, or is set up so that it would ignore the override.
	AgentIgnores Code = "agent-ignores"
	// BadRecord says that an annotation on the hub cannot be read, or is from a later release.
	BadRecord Code = "bad-record"
	// TooManyTenants says that the cluster has more tenants than a rollout can watch.
	TooManyTenants Code = "too-many-tenants"
	// NotWorking says that the operator was not installed or is not healthy, and that the image may not be the cause.
	NotWorking Code = "not-working"
	// LeaseLost says that the run's Lease expired, and that another rollout has taken it.
	LeaseLost Code = "lease-lost"
	// NothingToUndo says that the hub has no record of what an undo would go back to.
	NothingToUndo Code = "nothing-to-undo"
)
