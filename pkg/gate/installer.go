package gate

import "cmp"

const hyperShiftStep = "hypershift-install"

// An installer is the step of ci-operator that installs the operator.
type installer struct {
	step string
	// variable gives the step its image. It is "" if that is not known.
	variable string
	// rivals are switches that ask the step for another image.
	rivals []string
}

func (linter Linter) installer() installer {
	if cmp.Or(linter.InstallStep, hyperShiftStep) != hyperShiftStep {
		return installer{step: linter.InstallStep, variable: linter.InstallVariable}
	}
	return installer{
		step:     hyperShiftStep,
		variable: cmp.Or(linter.InstallVariable, "OVERRIDE_HYPERSHIFT_OPERATOR_IMAGE"),
		rivals:   []string{"HO_MULTI", "INSTALL_FROM_LATEST"},
	}
}
