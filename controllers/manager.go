// Package controllers puts the manager together.
package controllers

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/rest"
	configs "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/webhook"

	"reeve.dev/reeve/apis/v1alpha1"
	"reeve.dev/reeve/catalog/source"
	"reeve.dev/reeve/controllers/audit"
	"reeve.dev/reeve/controllers/catalog"
	"reeve.dev/reeve/controllers/chaos"
	"reeve.dev/reeve/controllers/crd"
	"reeve.dev/reeve/controllers/kube"
	"reeve.dev/reeve/controllers/metrics"
	"reeve.dev/reeve/controllers/policy"
	"reeve.dev/reeve/controllers/proof"
	"reeve.dev/reeve/controllers/rollout"
	"reeve.dev/reeve/controllers/serving"
	"reeve.dev/reeve/controllers/store"
	"reeve.dev/reeve/controllers/subscription"
	"reeve.dev/reeve/controllers/volume"
)

// Options are the manager's settings. An address of "0" turns its server off.
type Options struct {
	// WebhookURL is where the API server reaches a manager that runs outside the cluster. Empty, it is the Service.
	WebhookURL     string
	LeaderElection bool
	HealthAddress  string
	MetricsAddress string
	PprofAddress   string
	// KeepUnused is how long a stored release outlasts its last user.
	KeepUnused time.Duration
	Volumes    volume.Options
}

// Run runs the manager until the context ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	config = rest.CopyConfig(config)
	config.QPS = -1                  // API Priority and Fairness sets the pace
	config.DisableCompression = true // it would cost the API server more than the bytes do
	config.UserAgent = "reeve-manager"

	listen, err := listenerFor(options.WebhookURL)
	if err != nil {
		return err
	}
	identity, err := serving.New(ctx, config, options.WebhookURL)
	if err != nil {
		return err
	}
	listen.TLSOpts = append(listen.TLSOpts, func(c *tls.Config) {
		c.GetCertificate, c.NextProtos = identity.GetCertificate, []string{"http/1.1"} // it answers sooner than HTTP/2
	})

	scheme, err := kube.Scheme()
	if err != nil {
		return err
	}
	mgr, err := manager.New(config, manager.Options{
		Scheme: scheme, Cache: kube.CacheOptions(), WebhookServer: webhook.NewServer(listen),
		LeaderElection: options.LeaderElection, LeaderElectionID: "reeve-manager", LeaderElectionNamespace: v1alpha1.SystemNamespace,
		LeaderElectionReleaseOnCancel: true,
		HealthProbeBindAddress:        options.HealthAddress, PprofBindAddress: options.PprofAddress,
		// Tests run several managers in one process.
		Logger: log.FromContext(ctx), Controller: configs.Controller{SkipNameValidation: new(true)},
		Metrics: metricsserver.Options{BindAddress: "0"}, // package metrics serves them, with each manager's own
	})
	if meta.IsNoMatchError(err) {
		return fmt.Errorf("the cluster lacks Reeve's CRDs; run `reeve install` first: %w", err)
	} else if err != nil {
		return err
	}
	if err := setup(ctx, mgr, identity, options); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func setup(ctx context.Context, mgr manager.Manager, identity *serving.Identity, options Options) error {
	clients := kube.Clients{Client: mgr.GetClient(), Live: mgr.GetAPIReader()}
	proof.Serve(mgr.GetWebhookServer())
	sources, stored := source.NewClient(), store.New(clients)
	library, trail := crd.NewLibrary(stored), audit.NewTrail(clients)
	schemas, err := crd.Setup(mgr, clients, library, identity)
	if err != nil {
		return err
	}
	return errors.Join(
		mgr.Add(identity),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("webhooks", mgr.GetWebhookServer().StartedChecker()),
		stored.Sweep(mgr, options.KeepUnused),
		trail.Setup(ctx, mgr, identity),
		metrics.Serve(mgr, options.MetricsAddress, trail),
		catalog.Setup(mgr, clients, sources),
		chaos.Setup(ctx, mgr, clients, identity),
		policy.SetupReady(mgr),
		rollout.Setup(ctx, mgr, clients, identity),
		volume.Setup(ctx, mgr, clients, identity, options.Volumes),
		subscription.Setup(ctx, mgr, subscription.Dependencies{Clients: clients, Sources: sources, Store: stored, Library: library, Schemas: schemas, Trail: trail}),
	)
}

func listenerFor(webhookURL string) (webhook.Options, error) {
	if webhookURL == "" {
		return webhook.Options{Port: webhook.DefaultPort}, nil
	}
	parsed, err := url.Parse(webhookURL)
	if err == nil && parsed.Scheme == "https" {
		if port, err := strconv.Atoi(parsed.Port()); err == nil {
			return webhook.Options{Host: parsed.Hostname(), Port: port}, nil
		}
	}
	return webhook.Options{}, fmt.Errorf("the webhook URL %q must be like https://127.0.0.1:9443", webhookURL)
}
