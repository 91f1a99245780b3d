// Command manager runs Reeve's controllers and webhooks.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"reeve.dev/reeve/controllers"
	"reeve.dev/reeve/controllers/volume"
)

func main() {
	var options controllers.Options
	flag.StringVar(&options.WebhookURL, "webhook-url", "", "run outside the cluster: listen for admission requests at this URL, such as https://127.0.0.1:9443")
	flag.BoolVar(&options.LeaderElection, "leader-elect", true, "act only while holding the Lease reeve-manager")
	flag.StringVar(&options.HealthAddress, "health-address", "", "address of /healthz and /readyz (default :8081, and off with --webhook-url)")
	flag.StringVar(&options.MetricsAddress, "metrics-address", "", "address of /metrics (default :8080, and off with --webhook-url)")
	flag.StringVar(&options.PprofAddress, "pprof-address", "0", "address of /debug/pprof; 0 is off")
	flag.DurationVar(&options.KeepUnused, "keep-unused", time.Hour, "how long a stored release outlasts its last user")
	flag.Var(&options.Volumes.Autoresizer, "pvc-autoresizer", "honour pvc-autoresizer's annotations, in annotated-classes or all-classes")
	flag.DurationVar(&options.Volumes.StatisticsInterval, "volume-statistics-interval", volume.DefaultStatisticsInterval, "how often to read each node that has a claim with auto-grow")
	verbosity := flag.Int("v", 0, "log verbosity")
	flag.Parse()

	if os.Getenv("GOGC") == "" {
		paceCollector()
	}

	health, metrics := ":8081", ":8080"
	if options.WebhookURL != "" {
		health, metrics = "0", "0"
	}
	options.HealthAddress, options.MetricsAddress = cmp.Or(options.HealthAddress, health), cmp.Or(options.MetricsAddress, metrics)

	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.Level(-*verbosity)}))
	log.SetLogger(logger)
	klog.SetLogger(logger)

	cluster, err := config.GetConfig()
	if err == nil {
		err = controllers.Run(signals.SetupSignalHandler(), cluster, options)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "manager:", err)
		os.Exit(1)
	}
}
