package kube

import (
	"errors"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	builtin "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"reeve.dev/reeve/apis/v1alpha1"
)

// Scheme knows the built-in kinds, CRDs and Reeve's own.
func Scheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(builtin.AddToScheme(scheme), apiextensionsv1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme),
		apiutil.AddToProtobufScheme(apiextensionsv1.AddToScheme)) // a large schema in JSON is slow to read, at both ends
}
