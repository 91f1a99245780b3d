package crd

import (
	"context"
	"errors"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/pager"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/controllers/kube"
)

// pageSize is small, since a database's object can take 200 KiB once it is decoded.
const pageSize = 25

func (p *pass) host() string { return v1alpha1.HostNamespace(p.packageName) }

// seatOf names the seat that covers an object: its namespace's, which may be among the newcomers, or else the host's.
func (p *pass) seatOf(object *unstructured.Unstructured, newcomers sets.Set[string]) string {
	if _, seated := p.own.seats[object.GetNamespace()]; seated || newcomers.Has(object.GetNamespace()) {
		return object.GetNamespace()
	}
	return p.host()
}

// eachObject visits the stored objects of a CRD that the given namespaces' seats cover, or all of them if those are nil.
func (p *pass) eachObject(ctx context.Context, name string, namespaces sets.Set[string], visit func(*unstructured.Unstructured) error) error {
	resource, served, err := p.resourceOf(ctx, name)
	if !served {
		return err
	}
	var visitErr error
	places, err := p.placesToList(ctx, resource, namespaces)
	for i := 0; err == nil && i < len(places); i++ {
		pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return listPage(ctx, p.objects.Resource(resource).Namespace(places[i]), options)
		})
		pages.PageSize, pages.PageBufferSize = pageSize, 0
		err = pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
			if object, ok := item.(*unstructured.Unstructured); ok && (namespaces == nil || namespaces.Has(p.seatOf(object, namespaces))) {
				visitErr = visit(object)
			}
			return visitErr
		})
	}
	if visitErr != nil {
		return &confidentialError{summary: "a stored object of " + name + " could not be handled", cause: visitErr}
	}
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		return fmt.Errorf("listing %s: %w", name, err)
	}
	if err != nil {
		return &confidentialError{summary: "the stored objects of " + name + " could not be listed", cause: err}
	}
	return nil
}

// listPage goes on from the same place in the present state, if a walk that rewrites objects has outlasted etcd's history.
func listPage(ctx context.Context, objects dynamic.ResourceInterface, options metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	page, err := objects.List(ctx, options)
	if expired, ok := errors.AsType[*apierrors.StatusError](err); ok && expired.ErrStatus.Continue != "" {
		options.Continue = expired.ErrStatus.Continue
		return objects.List(ctx, options)
	}
	return page, err
}

// placesToList are the namespaces one by one, unless a list of all would bring few objects of others.
// A fleet that moves in batches would otherwise read every team's objects for each batch.
func (p *pass) placesToList(ctx context.Context, resource schema.GroupVersionResource, namespaces sets.Set[string]) ([]string, error) {
	everywhere := []string{metav1.NamespaceAll}
	switch {
	case namespaces == nil || namespaces.Has(p.host()):
		return everywhere, nil
	case namespaces.Len() == 1:
		return sets.List(namespaces), nil
	}
	first, err := p.objects.Resource(resource).List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil || len(first.Items) == 0 && first.GetContinue() == "" {
		return nil, err
	}
	if more := first.GetRemainingItemCount(); more != nil && *more > int64(2*namespaces.Len()) {
		return sets.List(namespaces), nil
	}
	return everywhere, nil
}

func (p *pass) resourceOf(ctx context.Context, name string) (schema.GroupVersionResource, bool, error) {
	live := p.liveCRD(name)
	if live == nil || p.unestablished(name) {
		return schema.GroupVersionResource{}, false, nil
	}
	definition, err := p.liveDefinition(ctx, live)
	if err != nil {
		return schema.GroupVersionResource{}, false, err
	}
	resource, served := definition.Resource()
	return resource, served, nil
}

// waitOn asks for another pass when a CRD's objects change in a namespace.
func (p *pass) waitOn(ctx context.Context, name, namespace string) error {
	resource, served, err := p.resourceOf(ctx, name)
	if served {
		p.interests.Insert(kube.Interest{Resource: resource, Namespace: namespace})
	}
	return err
}
