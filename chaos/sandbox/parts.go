package sandbox

import "k8s.io/apimachinery/pkg/runtime/schema"

// PartKinds are the built-in kinds that operators make their databases of.
func PartKinds() map[string]schema.GroupVersionResource {
	return map[string]schema.GroupVersionResource{
		"Pod":                   {Version: "v1", Resource: "pods"},
		"PersistentVolumeClaim": {Version: "v1", Resource: "persistentvolumeclaims"},
		"Service":               {Version: "v1", Resource: "services"},
		"ConfigMap":             {Version: "v1", Resource: "configmaps"},
		"Secret":                {Version: "v1", Resource: "secrets"},
		"ServiceAccount":        {Version: "v1", Resource: "serviceaccounts"},
		"StatefulSet":           {Group: "apps", Version: "v1", Resource: "statefulsets"},
		"Deployment":            {Group: "apps", Version: "v1", Resource: "deployments"},
		"Job":                   {Group: "batch", Version: "v1", Resource: "jobs"},
		"CronJob":               {Group: "batch", Version: "v1", Resource: "cronjobs"},
		"PodDisruptionBudget":   {Group: "policy", Version: "v1", Resource: "poddisruptionbudgets"},
		"Role":                  {Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "roles"},
		"RoleBinding":           {Group: "rbac.authorization.k8s.io", Version: "v1", Resource: "rolebindings"},
		"NetworkPolicy":         {Group: "networking.k8s.io", Version: "v1", Resource: "networkpolicies"},
	}
}
