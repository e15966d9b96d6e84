# These follow the namespace, also where an overlay sets it.
namespace:
  - {kind: ReleasePlan, path: spec/target}
  - {kind: ReleasePlanAdmission, path: spec/origin}
